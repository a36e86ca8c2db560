-- Makes a known number of sparks, and then rests until they have all been accounted for.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Exception (evaluate)
import Control.Monad (forM_)
import GHC.Conc (par, pseq)
import System.Mem (performGC)
import Work

main :: IO ()
main = do
  forM_ [1 .. 300] $ \seed ->
    let (left, right) = (spin 20000 seed, spin 20000 (seed + 1))
     in evaluate (left `par` right `pseq` left + right)
  performGC
  threadDelay 400000
