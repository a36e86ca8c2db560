-- Times its own interruptions: "interruptions SECONDS DEPTH OBJECTS".
--
-- Under a stack of DEPTH frames, it repeats a round of about a microsecond that allocates OBJECTS small
-- objects. A round that takes much longer was interrupted. It prints how many were, their median
-- length, and their sum, in nanoseconds. The sum leaves out those so long that another program must have run.
module Main (main) where

import Allocation (Chain (..), build)
import Control.Concurrent (threadDelay)
import Control.Exception (evaluate)
import Data.List (sort)
import Data.Word (Word64)
import GHC.Clock (getMonotonicTimeNSec)
import System.Environment (getArgs)
import Work

-- By how much each round that was over 2.5 microseconds longer than the shortest was longer.
rounds :: Word64 -> Int -> IO [Word64]
rounds duration objects = do
  start <- getMonotonicTimeNSec
  let go previous shortest long seed
        | previous - start > duration = return (map (subtract shortest) long)
        | otherwise = do
            next <- evaluate (build objects (Link seed End) `seq` spin 250 seed)
            now <- getMonotonicTimeNSec
            let taken = now - previous
            if taken > shortest + 2500 then go now shortest (taken : long) next else (go now $! min shortest taken) long next
  go start 1000000 [] 1
{-# NOINLINE rounds #-}

-- Each frame has two words.
under :: Int -> IO [Word64] -> IO [Word64]
under 0 action = action
under depth action = under (depth - 1) action >>= \lengths -> return $! if depth < 0 then [fromIntegral depth] else lengths
{-# NOINLINE under #-}

main :: IO ()
main = do
  [seconds, depth, objects] <- getArgs
  -- The profiler's own start is over by then.
  threadDelay 500000
  lengths <- sort <$> under (read depth) (rounds (round (read seconds * 1e9 :: Double)) (read objects))
  let median = last (0 : take (length lengths `div` 2 + 1) lengths)
  putStrLn (unwords (map show [fromIntegral (length lengths), median, sum (filter (< 300000) lengths)]))
