-- Collects often. With an argument, and +RTS -N2, one thread keeps collections from starting, or forces them.
{-# LANGUAGE BangPatterns #-}
module Main where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Foreign.C
import System.Environment
import System.IO
import System.Mem (performMajorGC)

foreign import ccall unsafe "usleep" sleepUnsafely :: CUInt -> IO CInt
foreign import ccall safe "usleep" sleepSafely :: CUInt -> IO CInt

-- Keeps the latest few lists alive, so that each collection has something to copy.
{-# NOINLINE allocate #-}
allocate :: Int -> IO ()
allocate rounds = do
  kept <- newIORef []
  forM_ [1 .. rounds] $ \n -> do
    let fresh = [n .. n + 5000]
    _ <- evaluate (sum fresh)
    older <- take 8 <$> readIORef kept
    length older `seq` writeIORef kept (fresh : older)

{-# NOINLINE grind #-}
grind :: Int -> Int -> Int
grind 0 !value = value
grind n !value = grind (n - 1) ((value * 17 + n) `rem` 999983)

{-# NOINLINE doze #-}
doze :: CUInt -> IO ()
doze time = sleepUnsafely time >>= \result -> when (result > 0) (print result)

main :: IO ()
main = getArgs >>= \arguments -> case arguments of
  -- Long enough that losing the CPU once, between a probe and the log's event, hardly shows in the sum.
  [] -> allocate 4000
  [how] -> do
    _ <- forkOn 1 $ forM_ [1 ..] $ \n -> do
      threadDelay 20000
      case how of
        "loop" -> void (evaluate (grind 30000000 n))
        "call" -> doze 150000
        "force" -> replicateM_ 100 performMajorGC
        _ -> doze 600000000
    -- The timer manager may be on the capability that is held. A threadDelay would then last as long
    -- as the hold, and so nobody would ask for a collection meanwhile.
    _ <- forkOn 0 (putStrLn "ready" >> hFlush stdout >> forever (allocate 20 >> sleepSafely 1000))
    threadDelay 600000000
  _ -> pure ()
