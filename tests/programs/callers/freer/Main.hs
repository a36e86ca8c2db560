{-# LANGUAGE BangPatterns #-}

-- Three effectful programs, whose time goes mostly to the interpreter of their effects.
module Main (main) where

import Common
import Control.Monad (forM_)
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Truth

main :: IO ()
main = do
  [size] <- map read <$> getArgs
  total <- run mempty $ forM_ [1 .. 4000 * size] $ \day -> do
    let some mean = [1 .. mean `div` 2 + day * 7919 `mod` (mean + 1)]
        enter = send . Lift . markIO
    !_ <- enter Heavy >> payroll (some 120)
    !_ <- enter Medium >> interest (some 80)
    !_ <- enter Light >> refund (some 25)
    enter Driver
  print total
