module Stress (checksum) where

import Budget
import Control.Concurrent
import Control.Exception
import Control.Monad
import GHC.Conc
import System.Environment (getArgs)

-- Throws, uses STM and collects on many threads. Every round must give the same sum.
checksum :: IO ()
checksum = do
  _ : count : _ <- getArgs
  let threads = read count :: Int
  total <- newTVarIO 0
  done <- newEmptyMVar
  starts <- forM [1 .. threads] $ \number -> do
    start <- newEmptyMVar
    thread <- forkIO (forever (takeMVar start >>= work total number >> putMVar done ()))
    labelThread thread ("worker " ++ show number)
    return start
  putStrLn "ready" >> flushAll
  handleJust (guard . (== UserInterrupt)) return $ forSeconds $ \seed -> do
    atomically (writeTVar total 0)
    forM_ starts (`putMVar` seed)
    replicateM_ threads (takeMVar done)
    result <- readTVarIO total
    when (result /= sum [1 .. threads]) (fail ("wrong sum " ++ show result))
    return (seed + 1)
  putStrLn "every sum was right"

work :: TVar Int -> Int -> Int -> IO ()
work total number seed = do
  victim <- forkIO (void (evaluate (length (show (product [1 .. toInteger (200 + seed `rem` 9)])))))
  yield >> killThread victim
  outcome <- try (evaluate (length (concatMap show [seed .. seed + 300]) `div` (number `rem` 2)))
  either (\DivideByZero -> return ()) (const (return ())) outcome
  atomically (retry `orElse` (readTVar total >>= \sofar -> writeTVar total $! sofar + number))
