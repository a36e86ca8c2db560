-- Three tagless-final programs, run in a transformer stack. The argument is the length of the
-- run, in about tenths of a second.
module Main (main) where

import Common
import Control.Monad (foldM)
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Truth

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  bank <- foldM day (Bank mempty 0) [1 .. count * 200]
  print (trail bank)

day :: Bank -> Int -> IO Bank
day opening r = do
  let size = 5 + r * 7 `mod` 11
  markIO Heavy
  cleared <- runApp (clearTransfers (size * 30)) opening
  markIO Medium
  paid <- runApp (payInterest (size * 30)) cleared
  markIO Light
  closing <- runApp (reconcile (size * 30)) paid
  markIO Driver
  return closing
