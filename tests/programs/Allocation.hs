{-# LANGUAGE MagicHash, UnboxedTuples #-}
module Allocation where

import Budget
import Control.Exception (evaluate)
import Data.List (foldl')
import qualified Data.Map.Strict as Map
import Foreign
import GHC.Exts (Int (..), newByteArray#, touch#)
import GHC.IO (IO (..))
import Work

data Chain = End | Link !Int !Chain

build :: Int -> Chain -> Chain
build 0 chain = chain
build count chain = build (count - 1) $! Link count (if count .&. 15 == 0 then End else chain)
{-# NOINLINE build #-}

allocatesMuch, allocatesLittle, allocatesNothing :: Int -> Int
allocatesMuch seed = case build 150000 (Link seed End) of { End -> 0; Link n _ -> n + seed `rem` 3 }
allocatesLittle seed = case build 50000 (Link seed End) of { End -> 1; Link n _ -> n + seed `rem` 5 }
allocatesNothing seed = case spin 600000 seed of { 0 -> 1; result -> result }
{-# NOINLINE allocatesMuch #-}
{-# NOINLINE allocatesLittle #-}
{-# NOINLINE allocatesNothing #-}

-- Two functions allocate 75% and 25% of the bytes, while a third takes most of the time.
split :: IO ()
split = repeatForSeconds (\seed -> allocatesLittle $! allocatesMuch $! allocatesNothing seed)

-- The same work every time, for benchmarks.
fixedWork :: IO ()
fixedWork = print (foldl' (\seed _ -> allocatesLittle $! allocatesMuch $! allocatesNothing seed) 1 [1 .. 400 :: Int])

largeBuffers, pinnedBuffers :: Int -> IO Int
largeBuffers seed = takeBuffers 20 60000 seed >>= \total -> return $! total + 1
pinnedBuffers seed = takeBuffers 1200 1000 seed >>= \total -> return $! total + 2
{-# NOINLINE largeBuffers #-}
{-# NOINLINE pinnedBuffers #-}

takeBuffers :: Int -> Int -> Int -> IO Int
takeBuffers count size = go count
  where
    go 0 total = return total
    go n total = allocaBytes size (\buffer -> fillBytes buffer 1 size) >> (go (n - 1) $! spin (size `div` 20) total)
{-# NOINLINE takeBuffers #-}

-- A third each of large, small pinned and ordinary objects.
buffers :: IO ()
buffers = forSeconds (\seed -> largeBuffers seed >>= pinnedBuffers >>= evaluate . allocatesLittle)

smallArrays :: Int -> IO Int
smallArrays seed = go (1200 :: Int) seed >>= \total -> return $! total + 3
  where
    go 0 total = return total
    go n total = newArray (990 + n `rem` 21) >> (go (n - 1) $! spin 50 total)
    newArray (I# size) = IO (\s -> case newByteArray# size s of (# s', array #) -> (# touch# array s', () #))
{-# NOINLINE smallArrays #-}

-- Half in small arrays that are never written, as Text's often are not, and half in ordinary objects.
arrays :: IO ()
arrays = forSeconds (\seed -> smallArrays seed >>= evaluate . allocatesLittle)

fill :: Int -> Int
fill seed = Map.size (foldl' (\table key -> Map.insert (key * 7919 `rem` 100003) (show key) table) Map.empty [seed .. seed + 30000])
{-# NOINLINE fill #-}

-- Keeps the collector busy.
collect :: IO ()
collect = forSeconds (evaluate . fill)
