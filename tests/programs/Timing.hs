module Timing where

import Budget (flushAll)
import Control.Concurrent
import Control.Monad
import Debug.Trace (traceEventIO, traceMarkerIO)
import Foreign.C
import GHC.Clock (getMonotonicTime)
import GHC.Conc (labelThread)
import System.Environment (getArgs)
import Work

foreign import ccall unsafe "usleep" sleepMicroseconds :: CUInt -> IO CInt

seconds :: IO Double
seconds = read . head <$> getArgs

-- Works for 1 ms of every 10, in step with the clock.
duty :: IO ()
duty = do
  rounds <- (* 100) <$> seconds
  start <- getMonotonicTime
  forM_ [1 .. rounds] $ \number -> do
    spinFor 0.001
    now <- getMonotonicTime
    sleepMicroseconds (round (max 0 (start + number / 100 - now) * 1e6))

waits, works :: IO Double
waits = timed (threadDelay 70000)
works = timed (spinFor 0.03)
{-# NOINLINE waits #-}
{-# NOINLINE works #-}

timed :: IO () -> IO Double
timed action = do
  start <- getMonotonicTime
  action
  end <- getMonotonicTime
  return $! end - start
{-# INLINE timed #-}

-- Waits for about 70% of the time, and prints the true figure.
latency :: IO ()
latency = do
  rounds <- round . (* 10) <$> seconds
  (waited, worked) <- unzip <$> replicateM rounds ((,) <$> waits <*> works)
  print (100 * sum waited / (sum waited + sum worked))

firstPhase, middlePhase, lastPhase :: IO Double
firstPhase = timed (spinFor 0.2)
middlePhase = timed (spinFor 0.3)
lastPhase = timed (spinFor 0.21)
{-# NOINLINE firstPhase #-}
{-# NOINLINE middlePhase #-}
{-# NOINLINE lastPhase #-}

phases :: IO ()
phases = do
  myThreadId >>= (`labelThread` "phased")
  traceMarkerIO "first begins"
  one <- firstPhase
  traceMarkerIO "middle begins"
  two <- middlePhase
  traceEventIO "last begins"
  three <- lastPhase
  print (one + two + three > 0)

-- Leaves time to attach.
latePhases :: IO ()
latePhases = putStrLn "ready" >> flushAll >> threadDelay 2000000 >> phases

-- Works under a label, and after a marker, that try to be more than text.
labels :: IO ()
labels = do
  let awkward = "a\"b';c\nd</script><img src=x onerror=document.title=1>\ESC[31m\955\28450"
  myThreadId >>= (`labelThread` awkward)
  traceMarkerIO awkward
  putStrLn "ready" >> flushAll
  seconds >>= spinFor
