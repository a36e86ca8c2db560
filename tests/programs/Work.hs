module Work (spin, spinFor) where

import Control.Exception (evaluate)
import Control.Monad (when)
import GHC.Clock (getMonotonicTime)

-- Takes time, and allocates nothing.
spin :: Int -> Int -> Int
spin 0 acc = acc
spin n acc = spin (n - 1) $! (acc * 31 + n) `rem` 1000003
{-# NOINLINE spin #-}

spinFor :: Double -> IO ()
spinFor seconds = getMonotonicTime >>= \start -> go (start + seconds) 1
  where
    go deadline seed = do
      next <- evaluate (spin 5000 seed)
      now <- getMonotonicTime
      when (now < deadline) (go deadline next)
{-# NOINLINE spinFor #-}
