-- A control in direct style: plain loops that hold undo actions and a difference list made by
-- other functions. The argument is the length of the run, in about tenths of a second.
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
  sheet <- newSheet
  foldM (edit sheet) 0 [1 .. count * 200] >>= print

edit :: Sheet -> Int -> Int -> IO Int
edit sheet checksum r = do
  let size = 5 + r * 7 `mod` 11
  markIO Light
  filled <- fillSums sheet r (size * 50) noHistory
  markIO Medium
  sought <- goalSeek sheet (r * 3) (size * 280) filled
  markIO Heavy
  result <- recalculate sheet (size * 20) sought
  markIO Driver
  return $! (checksum * 31 + result) `mod` 1000003
