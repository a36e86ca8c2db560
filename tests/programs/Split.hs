-- Two unexported callers share one leaf, and give it 75% and 25% of its work.
module Main (main) where

import Budget (repeatForSeconds)

leaf :: Int -> Int -> Int
leaf 0 acc = acc
leaf n acc = leaf (n - 1) $! (acc * 31 + n) `rem` 1000003
{-# NOINLINE leaf #-}

-- Each caller uses the leaf's result, so that its frame stays on the stack.
heavyCaller :: Int -> Int -> Int
heavyCaller steps seed = case leaf (3 * steps) seed of
  0 -> 1
  result -> result + 3
{-# NOINLINE heavyCaller #-}

lightCaller :: Int -> Int -> Int
lightCaller steps seed = case leaf steps seed of
  0 -> 2
  result -> result + 5
{-# NOINLINE lightCaller #-}

-- Rounds differ in length, or on some machine they would fall into step with the sampling timer.
main :: IO ()
main = repeatForSeconds $ \seed ->
  let steps = 2000 + seed `rem` 16000 in lightCaller steps $! heavyCaller steps seed
