-- Test programs run for a given CPU time, so they yield the same samples on any machine.
module Budget (flushAll, forSeconds, repeatForSeconds) where

import Control.Exception (evaluate)
import Control.Monad (foldM, when)
import GHC.Clock (getMonotonicTime)
import System.CPUTime (getCPUTime)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)

flushAll :: IO ()
flushAll = hFlush stdout

-- Repeats an action until the process has used the CPU seconds in its first argument. It seldom
-- asks, because on a busy machine that is where the kernel would take the CPU away.
forSeconds :: (Int -> IO Int) -> IO ()
forSeconds action = do
  seconds : _ <- getArgs
  let deadline = round (read seconds * 1e12 :: Double)
      loop asked seed = do
        next <- action seed
        now <- getMonotonicTime
        if now < asked + 0.02 then loop asked $! next else do
          used <- getCPUTime
          when (used < deadline) (loop now $! next)
  loop 0 1
{-# NOINLINE forSeconds #-}

repeatForSeconds :: (Int -> Int) -> IO ()
repeatForSeconds step = forSeconds $ \seed -> foldM (\acc _ -> evaluate (step acc)) seed [1 .. 4 :: Int]
{-# NOINLINE repeatForSeconds #-}
