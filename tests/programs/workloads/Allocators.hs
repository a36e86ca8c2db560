{-# LANGUAGE MagicHash, UnboxedTuples #-}
-- One way to allocate for each that the runtime has.
module Allocators (boxes, byteArray, pinnedArray, compute) where

import Control.Exception (evaluate)
import Control.Monad (void, when)
import Data.IORef
import GHC.Exts
import GHC.IO (IO (..))

-- Of 16 bytes each.
boxes :: IORef Int -> Int -> IO ()
boxes sink count = when (count > 0) ((writeIORef sink $! count + 1000) >> boxes sink (count - 1))

byteArray, pinnedArray :: Int -> IO ()
byteArray (I# size) = IO (\s -> case newByteArray# size s of (# s', array #) -> (# touch# array s', () #))
pinnedArray (I# size) = IO (\s -> case newPinnedByteArray# size s of (# s', array #) -> (# touch# array s', () #))

-- Takes time, and allocates nothing.
compute :: Int -> IO ()
compute steps = void (evaluate (go steps 1))
  where
    go :: Int -> Int -> Int
    go 0 x = x
    go n x = go (n - 1) (x * 31 + n)
{-# NOINLINE compute #-}
