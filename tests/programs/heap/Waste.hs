-- Memory that a census by constructor does not explain: pinned blocks that are nearly empty,
-- deadlocked and finished threads, memory from malloc, and data that two roots hold. Run it with
-- +RTS -I0, or the runtime will find the deadlocks and end them.
module Main (main, registry) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import qualified Data.ByteString as B
import Data.IORef
import Foreign.Marshal (fillBytes, mallocBytes)
import System.IO
import System.IO.Unsafe
import System.Mem

data Common = Common [Int] | Unset

registry :: IORef Common
registry = unsafePerformIO (newIORef Unset)
{-# NOINLINE registry #-}

consult :: () -> IO Common
consult () = readIORef registry
{-# NOINLINE consult #-}

-- 40 bytes for each.
numbers :: Int -> Int -> IO [Int]
numbers from count = let xs = [from .. from + count - 1] in xs <$ evaluate (sum xs)
{-# NOINLINE numbers #-}

main :: IO ()
main = do
  small <- forM [1 .. 1000] $ \n -> do
    _ <- evaluate (B.replicate 2500 (fromInteger n))
    evaluate (B.replicate 8 (fromInteger n))
  mallocBytes 30000000 >>= \buffer -> fillBytes buffer 1 30000000
  finished <- replicateM 2000 (forkIO (pure ()))
  numbers 1000 50000 >>= writeIORef registry . Common
  common <- readIORef registry
  start <- newEmptyMVar
  forM_ [1 .. 7] $ \n -> forkIO $ do
    own <- numbers (1000 * n) 10000
    readMVar start
    newEmptyMVar >>= takeMVar >>= \more -> print (more : own)
  threadDelay 100000
  performMajorGC
  putMVar start ()
  threadDelay 100000
  putStrLn "ready" >> hFlush stdout
  threadDelay 1000000000
  later <- consult ()
  print (small, finished, [xs | Common xs <- [common, later]])
