module Calls where

import Budget
import Control.Exception (evaluate)
import Control.Monad (void)
import Data.IORef
import Foreign hiding (void)
import Foreign.C
import GHC.Clock (getMonotonicTime)
import System.Environment (getArgs)
import Work

foreign import ccall unsafe "c_outer" unsafeOuter :: CDouble -> IO CInt
foreign import ccall safe "c_outer" safeOuter :: CDouble -> IO CInt
foreign import ccall safe "c_calls_back" callsBack :: FunPtr (IO ()) -> IO CInt
foreign import ccall unsafe "c_reads_zeros" readsZeros :: IO CInt
foreign import ccall unsafe "c_runs_plugin" runsPlugin :: CString -> IO CInt
foreign import ccall unsafe "abort" abort :: IO ()
foreign import ccall "wrapper" wrap :: IO () -> IO (FunPtr (IO ()))

-- Each looks at the clock after its work, so that its frame stays on the stack.
inHaskell, inUnsafeCall, inSafeCall, calledBack :: Double -> IO Double
inHaskell slice = spinFor slice >> (+ 1) <$> getMonotonicTime
inUnsafeCall slice = unsafeOuter (realToFrac slice) >> (+ 2) <$> getMonotonicTime
inSafeCall slice = safeOuter (realToFrac slice) >> (+ 3) <$> getMonotonicTime
calledBack slice = spinFor slice >> (+ 4) <$> getMonotonicTime
{-# NOINLINE inHaskell #-}
{-# NOINLINE inUnsafeCall #-}
{-# NOINLINE inSafeCall #-}
{-# NOINLINE calledBack #-}

viaCallback :: FunPtr (IO ()) -> IO Double
viaCallback callback = callsBack callback >> (+ 5) <$> getMonotonicTime
{-# NOINLINE viaCallback #-}

-- Equal time in Haskell, an unsafe call, a safe call and a callback. Rounds differ in length, to
-- stay out of step with the sampling timer.
quarters :: IO ()
quarters = do
  current <- newIORef 0
  callback <- wrap (readIORef current >>= void . calledBack)
  forSeconds $ \seed -> do
    let slice = 0.002 + fromIntegral seed * 1e-6
    writeIORef current $! slice
    sequence_ [inHaskell slice, inUnsafeCall slice, inSafeCall slice, viaCallback callback]
    return $! (seed * 1237 + 1) `rem` 4001

longSafeCall, longUnsafeCall :: IO ()
longSafeCall = putStrLn "ready" >> flushAll >> safeOuter 60 >>= print
longUnsafeCall = putStrLn "ready" >> flushAll >> unsafeOuter 60 >>= print
{-# NOINLINE longSafeCall #-}
{-# NOINLINE longUnsafeCall #-}

multiply :: Int -> Int
multiply seed = case fromInteger ((3 ^ (200000 + seed `rem` 7) :: Integer) `rem` 1009) of
  0 -> 1
  result -> result
{-# NOINLINE multiply #-}

bignum :: IO ()
bignum = repeatForSeconds multiply

readZeros :: Int -> IO Int
readZeros seed = (+ seed) . fromIntegral <$> readsZeros
{-# NOINLINE readZeros #-}

syscalls :: IO ()
syscalls = forSeconds readZeros

plugin :: IO ()
plugin = do
  [_, path] <- getArgs
  spinFor 0.1
  withCString path $ \name -> forSeconds (\_ -> runsPlugin name >>= evaluate . fromIntegral)
{-# NOINLINE plugin #-}

crash :: IO ()
crash = spinFor 0.3 >> abort
