-- Holds known numbers of objects, each kind through another kind of root, and keeps the non-moving
-- collector marking them while old data dies and its space is used again.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign.StablePtr
import System.IO
import System.Mem
import System.Mem.Weak

data Chain = Link !Int !Chain | End

data OfBlocked = OfBlocked !Int deriving (Show)

data OfBusy = OfBusy !Int deriving (Show)

data OfWeak = OfWeak !Int

data Passing = Passing !Int !Passing | Gone

-- Made where the compiler cannot see it, and so not unpacked.
make :: (Int -> a) -> Int -> IO a
make constructor n = evaluate (constructor n)
{-# NOINLINE make #-}

main :: IO ()
main = do
  _ <- newStablePtr =<< foldM (\rest n -> make (`Link` rest) n) End [1 .. 500000]
  gate <- newEmptyMVar
  key <- newIORef ()
  _ <- newStablePtr (gate, key)
  forM_ [1 .. 5000] $ \n -> make OfBlocked n >>= \own -> forkIO (readMVar gate >> print own)
  forM_ [1 .. 20000] $ \n -> make OfWeak n >>= \own -> mkWeak key own Nothing
  forM_ [1 .. 3] $ \n -> make OfBusy n >>= \own -> forkIO (untilOpen gate >> print own)
  passing <- newIORef Gone
  replicateM_ 3 performMajorGC
  putStrLn "ready" >> hFlush stdout
  forever $ do
    writeIORef passing =<< foldM (\rest n -> make (`Passing` rest) n) Gone [1 .. 5000]
    performMinorGC >> performMinorGC >> performMajorGC
    threadDelay 3000
  where
    untilOpen gate = tryReadMVar gate >>= maybe (threadDelay 1000 >> untilOpen gate) pure
