{-# LANGUAGE BangPatterns #-}

-- Two paths build the same things, and only one keeps them: Makers MODE SECONDS. It starts when
-- its standard input has a line or ends, and at last prints how many bytes it has kept.
module Main where

import Control.Concurrent (threadDelay)
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString as B
import Data.IORef
import Foreign.StablePtr
import GHC.Clock (getMonotonicTime)
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

data Entry = Entry !Int !Entry | None

data Filler = Filler !Int !Filler | Empty

entries :: Int -> Entry -> IO Entry
entries 0 !rest = pure rest
entries n !rest = entries (n - 1) (Entry n rest)
{-# NOINLINE entries #-}

-- The bulk of the allocation, at about the rate of a real program.
filler :: Int -> Filler -> IO Filler
filler 0 !rest = pure rest
filler n !rest = filler (n - 1) (Filler (gcd n 360) rest)
{-# NOINLINE filler #-}

leaking :: IORef Entry -> Int -> IO Int
leaking kept n = readIORef kept >>= entries n >>= writeIORef kept >> pure (24 * n)
{-# NOINLINE leaking #-}

tidy :: IORef Entry -> Int -> IO ()
tidy brief n = entries n None >>= writeIORef brief >> writeIORef brief None
{-# NOINLINE tidy #-}

-- A thunk of four words, which is never evaluated.
postpone :: IORef Int -> Int -> IO Int
postpone total !n = readIORef total >>= \old -> writeIORef total (old + n) >> pure 32
{-# NOINLINE postpone #-}

buffer :: Int -> IO B.ByteString
buffer n = evaluate (B.replicate 50000 (fromIntegral n))
{-# NOINLINE buffer #-}

keepBuffer :: IORef [B.ByteString] -> Int -> IO Int
keepBuffer kept n = buffer n >>= \bytes -> modifyIORef' kept (bytes :) >> pure 50016
{-# NOINLINE keepBuffer #-}

dropBuffer :: Int -> IO ()
dropBuffer n = buffer n >>= \bytes -> void (evaluate (B.last bytes + 1))
{-# NOINLINE dropBuffer #-}

hold :: a -> IO ()
hold value = newStablePtr value >>= freeStablePtr

main :: IO ()
main = do
  [mode, seconds] <- getArgs
  kept <- newIORef None
  brief <- newIORef None
  total <- newIORef 0
  buffers <- newIORef []
  let work n = replicateM_ n (filler 5000 Empty)
      step n = case mode of
        "paths" -> tidy brief 600 >> threadDelay 1 >> leaking kept 200
        "rare" -> work 10 >> tidy brief (n `rem` 2) >> leaking kept 1
        "once" -> leaking kept 100
        "thunks" -> work 10 >> postpone total n
        "buffers" -> mapM_ dropBuffer [1 .. 7] >> threadDelay 500 >> keepBuffer buffers n
        _ -> error "no such mode"
  putStrLn "ready" >> hFlush stdout
  isEOF >>= (`unless` void getLine)
  end <- (+ read seconds) <$> getMonotonicTime
  let loop !n !bytes = step n >>= \more -> getMonotonicTime >>= \now -> if now < end then loop (n + 1) (bytes + more) else pure (n, bytes + more)
  (steps, bytes) <- loop (1 :: Int) 0
  performMajorGC
  putStrLn ("kept " ++ show bytes ++ " in " ++ show steps ++ " steps") >> hFlush stdout
  threadDelay 300000
  hold (kept, total, buffers)
