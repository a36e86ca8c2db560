-- Deep stacks that keep changing, on several threads: "restless SECONDS". A thread often returns into
-- a lower chunk and then goes down again by another way, and so has other frames at the same addresses.
module Main (main) where

import Budget
import Control.Concurrent
import Control.Exception
import Control.Monad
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

work :: Int -> IO Int
work seed = do
  when (seed `rem` 97 == 0) performMajorGC
  when (seed `rem` 13 == 0) (throwIO Retreat)
  -- Without end, so that the stack passes the limit of +RTS -K.
  when (seed `rem` 101 == 0) (void (viaLeft maxBound (return 0)))
  evaluate (spin 150000 (length (show (product [1 .. toInteger (seed `rem` 200)]))))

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
