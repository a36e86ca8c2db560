-- Three effectful programs, run by a stack of carriers. The argument is the length of the run, in
-- about tenths of a second.
module Main (main) where

import Common
import Control.Monad (foldM)
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Truth

type App = ReaderC Capacity (StateC Cache (StateC Seed IO))

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  ((checksum, _), _) <-
    runState (Seed 1) . runState (Cache mempty) . runReader (Capacity 128) $ foldM step 0 [1 .. count * 200]
  print checksum

step :: Int -> Int -> App Int
step checksum r = do
  let size = 5 + r * 7 `mod` 11
  mark Heavy r
  serveRequests (size * 24)
  mark Medium r
  decay (size * 19)
  mark Light r
  hits <- survey (size * 7)
  mark Driver r
  return $! (checksum * 31 + hits) `mod` 1000003
