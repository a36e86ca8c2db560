-- Deep stacks that keep changing, on several threads: "restless SECONDS". A thread often returns into
-- a lower chunk and then goes down again by another way, and so has other frames at the same addresses.
module Main (main) where

import Budget
import Control.Concurrent
import Control.Exception
import Control.Monad
import GHC.Conc
import System.Mem (performMajorGC)
import Work

data Retreat = Retreat deriving (Show)
instance Exception Retreat

-- Goes down `depth` frames, and there does `below`.
viaLeft, viaRight :: Int -> IO Int -> IO Int
viaLeft 0 below = below
viaLeft depth below = viaLeft (depth - 1) below >>= \result -> return $! result + 1
viaRight 0 below = below
viaRight depth below = viaRight (depth - 1) below >>= \result -> return $! result + depth `rem` 7
{-# NOINLINE viaLeft #-}
{-# NOINLINE viaRight #-}

next :: Int -> Int
next seed = (seed * 1237 + 11) `rem` 1000003

-- Goes down `depth` frames within a transaction, and there retries.
retryBelow :: Int -> Int -> STM Int
retryBelow 0 seed = spin 50000 seed `seq` retry
retryBelow depth seed = retryBelow (depth - 1) seed >>= \result -> return $! result + 1
{-# NOINLINE retryBelow #-}

-- Forcing it stacks up `depth` update frames.
chain :: Int -> Int -> Int
chain 0 value = value
chain depth value = chain' (depth - 1) (spin 20 value)
  where chain' = lazily chain

lazily :: (Int -> Int -> Int) -> Int -> Int -> Int
lazily = id
{-# NOINLINE lazily #-}

-- Another thread's exception freezes the chain's frames into the heap, and forcing it again thaws them.
interruptAndResume :: Int -> IO ()
interruptAndResume seed = do
  let value = chain 20000 seed
  victim <- forkIO (void (evaluate value))
  yield
  killThread victim
  void (evaluate value)

work :: Int -> IO Int
work seed = do
  when (seed `rem` 7 == 0) (void (atomically (retryBelow 8000 seed `orElse` return 0)))
  when (seed `rem` 11 == 0) (interruptAndResume seed)
  when (seed `rem` 97 == 0) performMajorGC
  when (seed `rem` 13 == 0) (throwIO Retreat)
  -- Without end, so that the stack passes the limit of +RTS -K.
  when (seed `rem` 101 == 0) (void (viaLeft maxBound (return 0)))
  -- The power is worked out in an unsafe foreign call.
  evaluate (spin 150000 (fromInteger (toInteger seed ^ (3000 :: Int) `rem` 1000)))

explore :: Int -> Int -> IO Int
explore 0 seed = work seed
explore level seed = foldM visit seed [1 .. 3 :: Int]
  where
    visit current _ = do
      let way = if even current then viaLeft else viaRight
      _ <- way (current `rem` 9000) (explore (level - 1) (next (current + level))) `catches`
             [Handler (\Retreat -> return 0), Handler (\problem -> return (length (show (problem :: AsyncException))))]
      return (next current)

main :: IO ()
main = do
  done <- forM [1, 2] $ \offset -> do
    finished <- newEmptyMVar
    _ <- forkIO (forSeconds (explore 4 . (+ offset)) `finally` putMVar finished ())
    return finished
  mapM_ takeMVar done
