-- Threads that wait for each other, in health and in sickness. The first argument chooses how.
module Main (main, deposit, settle, byHand, serve, tally, poke, awaitTurn, leaked, forward, backward,
             ringBell, crunch, descend, table) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Foreign.C
import Foreign.StablePtr
import GHC.Conc hiding (withMVar)
import System.Environment
import System.IO
import System.IO.Unsafe

foreign import ccall unsafe "usleep" unsafeSleep :: CUInt -> IO CInt
-- Unlike threadDelay it needs no timer manager, which may be waiting for a busy capability.
foreign import ccall safe "usleep" safeSleep :: CUInt -> IO CInt

-- Something after each wait keeps the waiting function's frame on the stack.
touch :: IO ()
touch = myThreadId >>= \thread -> when (thread /= thread) (print thread)
{-# NOINLINE touch #-}

crunch :: Int -> Int
crunch n = length (show (product [1 .. toInteger (300 + n `mod` 7)]))
{-# NOINLINE crunch #-}

settle :: IO ()
settle = threadDelay 3000 >> touch
{-# NOINLINE settle #-}

deposit :: MVar Int -> IO () -> IO ()
deposit lock action = modifyMVar_ lock (\n -> action >> (pure $! n + 1)) >> touch
{-# NOINLINE deposit #-}

byHand :: MVar Int -> IO ()
byHand lock = takeMVar lock >>= \n -> settle >> putMVar lock n >> touch
{-# NOINLINE byHand #-}

serve :: IO Int -> IO ()
serve next = next >>= \n -> threadDelay n >> touch
{-# NOINLINE serve #-}

tally :: Int -> [TVar Int] -> STM Int
tally total [] = pure total
tally total (var : others) = readTVar var >>= \n -> (tally $! total + n) others
{-# NOINLINE tally #-}

poke :: TVar Int -> STM ()
poke var = readTVar var >>= \n -> writeTVar var $! n + 1
{-# NOINLINE poke #-}

awaitTurn :: TVar Int -> STM ()
awaitTurn var = readTVar var >>= \n -> when (n >= 0) retry
{-# NOINLINE awaitTurn #-}

leaked :: MVar () -> IO ()
leaked var = takeMVar var >> touch
{-# NOINLINE leaked #-}

forward, backward :: MVar () -> MVar () -> IO ()
forward a b = withMVar a (\_ -> threadDelay 20000 >> withMVar b pure >> touch) >> putStrLn "forward"
backward a b = withMVar b (\_ -> threadDelay 20000 >> withMVar a pure >> touch) >> putStrLn "backward"
{-# NOINLINE forward #-}
{-# NOINLINE backward #-}

ringBell :: CUInt -> IO ()
ringBell time = unsafeSleep time >> touch
{-# NOINLINE ringBell #-}

descend :: MVar () -> Int -> IO Int
descend var 0 = takeMVar var >> pure 0
descend var n = descend var (n - 1) >>= \below -> pure $! below + n
{-# NOINLINE descend #-}

table :: Int
table = unsafePerformIO (threadDelay 600000000 >> pure 1)
{-# NOINLINE table #-}

-- The stable pointers keep the runtime from finding the waits hopeless.
spawn :: IO () -> IO ()
spawn action = forkIO action >>= void . newStablePtr

main :: IO ()
main = do
  mode : sizes <- getArgs
  let size = read (head sizes)
  lock <- newMVar 0
  never <- newEmptyMVar
  case mode of
    "convoy" -> replicateM_ 8 (spawn (forever (deposit lock settle)))
    "busy-convoy" -> forM_ [1 .. 16] $ \i -> spawn (forM_ [i ..] (deposit lock . void . evaluate . crunch))
    "by-hand" -> replicateM_ 8 (spawn (forever (byHand lock)))
    "pools" -> do
      channel <- newChan
      jobs <- newEmptyMVar
      replicateM_ 8 (spawn (forever (serve (readChan channel))) >> spawn (forever (serve (takeMVar jobs))))
      spawn (forever (writeChan channel 3000 >> putMVar jobs 3000 >> threadDelay 9000))
    "stm" -> do
      vars <- replicateM 20000 (newTVarIO 0)
      turn <- newTVarIO 0
      replicateM_ 20 (spawn (atomically (awaitTurn turn)))
      _ <- forkOn 1 (forever (atomically (tally 0 vars) >>= evaluate >> touch))
      when (size > 0) . void . forkOn 0 . forever $ atomically (poke (head vars)) >> safeSleep 1000
    "black-hole" -> forM_ [1 .. 6] (\i -> spawn (print (table + i)) >> threadDelay 1000)
    "deadlock" -> join (liftM2 (\a b -> spawn (forward a b) >> spawn (backward a b)) (newMVar ()) (newMVar ()))
    "leak" -> spawn . forever $ replicateM_ 20 (newEmptyMVar >>= spawn . leaked) >> threadDelay 10000
    "crowd" -> replicateM_ size (newEmptyMVar >>= spawn . leaked >> spawn (pure ()) >> yield)
    "deep" -> replicateM_ size (spawn (descend never 25000 >>= print) >> yield)
    "unsafe" -> do
      _ <- forkOn 1 (threadDelay 100000 >> forever (ringBell (fromIntegral size) >> threadDelay 20000))
      void (forkOn 0 (forM_ [1 ..] (evaluate . crunch)))
    "exchange" -> forM_ [0 .. 7] $ \i -> do
      box <- newEmptyMVar
      _ <- forkOn i (forM_ [1 ..] (\n -> evaluate (crunch n) >> putMVar box ()))
      forkOn (i + 1) (forM_ [1 ..] (\n -> leaked box >> evaluate (crunch n)))
    _ -> fail "unknown mode"
  threadDelay (if mode == "unsafe" then 0 else 60000)
  putStrLn "ready" >> hFlush stdout
  threadDelay 600000000
