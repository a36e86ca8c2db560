-- Spends its time in the runtime: each round asks for every common service in turn.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import qualified Data.Map as Map
import Debug.Trace (traceEventIO, traceMarkerIO)
import Foreign hiding (void)
import Foreign.C.Types
import GHC.Arr
import GHC.Conc
import System.Environment (getArgs)
import System.Mem.StableName

foreign import ccall safe "abs" safeAbs :: CInt -> IO CInt

collect :: Int -> IO ()
collect n = void . evaluate . Map.size $ Map.fromList [(i * 7919 `mod` 65537, show i) | i <- [n .. n + 30000]]

applyUnknown :: (Int -> Int -> Int) -> [Int] -> Int
applyUnknown f = foldr ($) 0 . map f
{-# NOINLINE applyUnknown #-}

transact :: IO ()
transact = do
  counters <- replicateM 4 (newTVarIO (0 :: Int))
  replicateM_ 10000 . atomically . forM_ counters $ \counter ->
    (readTVar counter >>= \n -> writeTVar counter $! n + 1) `orElse` retry

converse :: IO ()
converse = do
  box <- newEmptyMVar
  replicateM_ 300 . forkIO $ replicateM_ 30 (putMVar box () >> yield)
  replicateM_ 9000 (takeMVar box)
  replicateM_ 500 $ forkIO (readMVar box) >>= \thread -> yield >> killThread thread

raise :: IO ()
raise = forM_ [1 .. 30000 :: Int] $ \i -> try (mask_ (when (odd i) (throwIO Overflow))) :: IO (Either ArithException ())

mutate :: IO ()
mutate = do
  cell <- newIORef (0 :: Int)
  forM_ [1 .. 20000] $ \i -> do
    atomicModifyIORef' cell (\n -> (n + i, ()))
    _ <- evaluate (listArray (0, 40) (repeat i) // [(3 :: Int, 0)])
    bytes <- mallocForeignPtrBytes 48
    withForeignPtr bytes (`poke` i)

callOut :: IO ()
callOut = forM_ [1 .. 4000] $ \i -> safeAbs i >>= newStablePtr >>= freeStablePtr >> makeStableName i

main :: IO ()
main = do
  [rounds] <- map read <$> getArgs
  forM_ [1 .. rounds] $ \n -> do
    traceMarkerIO "round" >> traceEventIO "round"
    collect n
    _ <- evaluate (applyUnknown (+) [n .. n + 100000])
    transact >> converse >> raise >> mutate >> callOut
