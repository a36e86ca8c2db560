module Medium (interest) where

import Common
import Control.Monad (filterM)

interest :: [Int] -> Eff Int
interest accounts = do
  due <- filterM (\account -> even . (+ account) <$> send (Load 2)) accounts
  mapM_ credit due
  return $! length due
{-# NOINLINE interest #-}
