-- A hundred threads that wait for an MVar, ten in a delay, and one that keeps the collector busy.
module Main (main, sleeper) where

import Control.Concurrent
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign.StablePtr (newStablePtr)
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

sleeper :: MVar Int -> IO ()
sleeper never = takeMVar never >>= print
{-# NOINLINE sleeper #-}

main :: IO ()
main = do
  [size] <- map read <$> getArgs
  never <- newEmptyMVar
  _ <- newStablePtr never
  replicateM_ 100 (forkIO (sleeper never))
  replicateM_ 10 (forkIO (threadDelay 600000000))
  table <- newIORef $! Map.fromList [(key, key) | key <- [1 .. size :: Int]]
  threadDelay 50000 >> performMajorGC >> putStrLn "ready" >> hFlush stdout
  forM_ [1 ..] $ \n -> modifyIORef' table (Map.insert (1 + n * 7919 `mod` size) n)
