module Calls where

import Budget
import Control.Exception (evaluate)
import Control.Monad (void)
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

slice :: Double
slice = 0.004

-- Each looks at the clock after its work, so that its frame stays on the stack.
inHaskell, inUnsafeCall, inSafeCall, calledBack :: IO Double
inHaskell = spinFor slice >> (+ 1) <$> getMonotonicTime
inUnsafeCall = unsafeOuter (realToFrac slice) >> (+ 2) <$> getMonotonicTime
inSafeCall = safeOuter (realToFrac slice) >> (+ 3) <$> getMonotonicTime
calledBack = spinFor slice >> (+ 4) <$> getMonotonicTime
{-# NOINLINE inHaskell #-}
{-# NOINLINE inUnsafeCall #-}
{-# NOINLINE inSafeCall #-}
{-# NOINLINE calledBack #-}

viaCallback :: FunPtr (IO ()) -> IO Double
viaCallback callback = callsBack callback >> (+ 5) <$> getMonotonicTime
{-# NOINLINE viaCallback #-}

-- Equal time in Haskell, an unsafe call, a safe call and a callback.
quarters :: IO ()
quarters = do
  callback <- wrap (void calledBack)
  forSeconds $ \_ -> round . sum <$> sequence [inHaskell, inUnsafeCall, inSafeCall, viaCallback callback]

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
