{-# LANGUAGE BangPatterns #-}

-- A large heap under steady change: a map of so many entries, of three objects and 96 bytes each,
-- then so many IORefs and so many threads. By its own clocks, it prints when it was kept from
-- running, and for how long, in nanoseconds.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as M
import GHC.Clock
import System.CPUTime
import System.Environment
import System.IO
import System.Mem

data Value = Value !Int !Int !Int

idle :: IO (Int, Int)
idle = do
  now <- fromIntegral <$> getMonotonicTimeNSec
  ran <- fromInteger . (`div` 1000) <$> getCPUTime
  pure (now, now - ran)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [entries, variables, threads] <- map read <$> getArgs
  let build :: Int -> Int -> M.Map Int Value
      build from n = M.fromDistinctAscList [(k, Value k k k) | k <- [from .. from + n - 1]]
      !start = build 0 entries
  references <- foldM (\rest n -> (: rest) <$> newIORef n) [] [1 .. variables]
  gate <- newEmptyMVar
  replicateM_ threads (forkIO (readMVar gate))
  performMajorGC >> performMajorGC
  putStrLn "ready"
  let change !n !table next before
        | n < 0 = putMVar gate () >> print (M.size table)
        | otherwise = do
            let key i = (n * 7919 + i * 104729) `mod` min entries 20000
                !changed = foldr (\i -> M.insert (key i) (Value n i i)) table [1 .. 20]
            rest <- case next of
              reference : others -> others <$ writeIORef reference n
              [] -> pure references
            (now, after) <- idle
            when (after - before > 200000) (putStrLn (show now ++ " " ++ show (after - before)))
            change (n + 1) changed rest after
  idle >>= change 0 start references . snd
