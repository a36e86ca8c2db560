-- Test programs run for a given CPU time, so they yield the same samples on any machine.
module Budget (flushAll, forSeconds, repeatForSeconds) where

import Control.Exception (evaluate)
import Control.Monad (foldM, when)
import System.CPUTime (getCPUTime)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)

flushAll :: IO ()
flushAll = hFlush stdout

-- Repeats an action until the process has used the CPU seconds in its first argument.
forSeconds :: (Int -> IO Int) -> IO ()
forSeconds action = do
  seconds : _ <- getArgs
  let deadline = round (read seconds * 1e12 :: Double)
      loop seed = do
        next <- action seed
        now <- getCPUTime
        when (now < deadline) (loop $! next)
  loop 1
{-# NOINLINE forSeconds #-}

repeatForSeconds :: (Int -> Int) -> IO ()
repeatForSeconds step = forSeconds $ \seed -> foldM (\acc _ -> evaluate (step acc)) seed [1 .. 4 :: Int]
{-# NOINLINE repeatForSeconds #-}
