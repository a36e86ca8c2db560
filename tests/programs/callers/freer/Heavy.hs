module Heavy (payroll) where

import Common
import Control.Monad (forM_)

payroll :: [Int] -> Eff Int
payroll wages = do
  forM_ wages $ \wage -> do
    bonus <- send (Load 0)
    credit (wage + bonus)
  send (Load 1)
{-# NOINLINE payroll #-}
