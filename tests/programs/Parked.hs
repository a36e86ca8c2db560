module Parked where

import Budget (flushAll)
import Control.Concurrent
import Control.Exception
import Control.Monad
import Foreign hiding (void)
import Foreign.C
import GHC.Conc hiding (threadWaitRead)
import System.Environment (getArgs)
import System.IO.Unsafe (unsafePerformIO)
import qualified Work

foreign import ccall unsafe "socketpair" socketPair :: CInt -> CInt -> CInt -> Ptr CInt -> IO CInt

-- Each prints after its wait, so that its frame stays on the stack.
onMVar :: MVar Int -> IO ()
onMVar var = takeMVar var >>= print
{-# NOINLINE onMVar #-}

onSTM :: TVar Bool -> IO ()
onSTM var = atomically (readTVar var >>= \ready -> unless ready retry) >> putStrLn "stm"
{-# NOINLINE onSTM #-}

onDelay :: Int -> IO ()
onDelay time = threadDelay time >> putStrLn "delay"
{-# NOINLINE onDelay #-}

onSocket :: CInt -> IO ()
onSocket fd = threadWaitRead (fromIntegral fd) >> putStrLn "socket"
{-# NOINLINE onSocket #-}

named :: String -> IO () -> IO ThreadId
named label action = forkIO action >>= \thread -> labelThread thread label >> return thread

-- The stable pointer keeps the runtime from finding the waits hopeless.
rest :: a -> IO ()
rest kept = do
  _ <- newStablePtr kept
  threadDelay 100000
  putStrLn "ready" >> flushAll
  threadDelay 600000000

kinds :: IO ()
kinds = do
  var <- newEmptyMVar
  other <- newEmptyMVar
  flag <- newTVarIO False
  fd <- allocaArray 2 (\ends -> socketPair 1 1 0 ends >> peek ends)
  let shared = unsafePerformIO (takeMVar other) :: Int
  owner <- named "owner" (uninterruptibleMask_ (print shared))
  threadDelay 20000
  threads <- sequence
    [ named "first taker" (onMVar var), named "second taker" (onMVar var), named "stm" (onSTM flag)
    , named "delay" (onDelay 600000000), named "socket" (onSocket fd), named "black hole" (print (shared + 1))
    , named "thrower" (killThread owner) ]
  rest (owner : threads)

-- As many waiting threads as the argument says.
crowd :: IO ()
crowd = do
  [count] <- getArgs
  replicateM (read count) (newEmptyMVar >>= forkIO . onMVar) >>= rest

-- One delay in the middle of that many threads that wait for the same MVar.
throng :: IO ()
throng = do
  [count] <- getArgs
  var <- newEmptyMVar
  let half = replicateM_ (read count `div` 2) (forkIO (onMVar var))
  half >> forkIO (onDelay 600000000) >> half >> rest var

spin :: IO ()
spin = putStrLn "ready" >> flushAll >> print (Work.spin maxBound 1)
