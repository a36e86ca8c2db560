module Depth where

import Budget
import Control.Exception (evaluate)
import System.Environment (getArgs)
import Work

descend :: Int -> Int -> Int
descend 0 seed = spin 30000000 seed
descend depth seed = case descend (depth - 1) seed of
  0 -> 1
  result -> result `rem` 1000003 + 1
{-# NOINLINE descend #-}

-- Works at the bottom of a recursion as deep as the second argument says.
recurse :: IO ()
recurse = do
  [_, depth] <- getArgs
  forSeconds (evaluate . descend (read depth))

-- The same work every time, for benchmarks.
fixedWork :: IO ()
fixedWork = do
  [depth] <- getArgs
  print (foldr (const (descend (read depth))) 1 [1 .. 10 :: Int])

step :: Int -> Int
step value = spin 20 value + 1
{-# NOINLINE step #-}

data Box = Box Int

pileUp :: Int -> Int -> Box
pileUp 0 value = Box value
pileUp count value = pileUp (count - 1) (step value)
{-# NOINLINE pileUp #-}

force :: Box -> Int
force (Box value) = value `rem` 1009
{-# NOINLINE force #-}

-- Builds a chain of thunks in one function, and forces it in another.
thunks :: IO ()
thunks = repeatForSeconds (force . pileUp 10000)
