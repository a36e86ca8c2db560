{-# LANGUAGE BangPatterns #-}

-- Each mode keeps the collector busy with one kind of work: Collect MODE SECONDS.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign.StablePtr
import GHC.Clock (getMonotonicTime)
import GHC.IOArray
import System.Environment (getArgs)
import System.IO
import System.Mem
import System.Mem.Weak

-- The two are of one size, so their shares of the time are those of their numbers.
data Chain = Common !Int !Chain | Rare !Int !Chain | End

chain :: Int -> Chain
chain = go End 1
  where
    go :: Chain -> Word -> Int -> Chain
    go !rest _ 0 = rest
    go !rest !seed n =
      go ((if seed >= 3 * 2 ^ (62 :: Int) then Rare else Common) n rest) (seed * 6364136223846793005 + 1442695040888963407) (n - 1)
{-# NOINLINE chain #-}

descend :: MVar () -> Int -> IO Int
descend done 0 = readMVar done >> return 0
descend done n = do
  below <- descend done (n - 1)
  return $! below + n
{-# NOINLINE descend #-}

tidyUp :: IO ()
tidyUp = performMajorGC >> yield
{-# NOINLINE tidyUp #-}

main :: IO ()
main = do
  [mode, seconds] <- getArgs
  let repeatedly action = do
        putStrLn "ready" >> hFlush stdout
        end <- (+ read seconds) <$> getMonotonicTime
        let loop = action >> getMonotonicTime >>= \now -> when (now < end) loop
        loop
      holding value action = newStablePtr value >> repeatedly action
  case mode of
    "mix" -> evaluate (chain 300000) >>= (`holding` tidyUp)
    "young" -> do
      size <- newIORef 20000
      kept <- newIORef End
      repeatedly $ readIORef size >>= evaluate . chain >>= writeIORef kept >> performMinorGC
    "array" -> newIOArray (0, 4000000 :: Int) (length mode) >>= (`holding` tidyUp)
    "refs" -> do
      refs <- replicateM 100000 (newIORef ())
      performMajorGC >> performMajorGC
      repeatedly $ mapM_ (`writeIORef` ()) refs >> performMinorGC
    "stacks" -> do
      done <- newEmptyMVar
      replicateM_ 100 (forkIO (descend done 80000 >>= print))
      threadDelay 100000
      holding done tidyUp
    "stable" -> replicateM_ 200000 (newStablePtr ()) >> repeatedly performMinorGC
    "weak" -> do
      key <- newIORef ()
      replicateM_ 200000 (mkWeakPtr key Nothing)
      holding key tidyUp
    _ -> error "no such mode"
