-- Old data that keeps changing hands. No cell is ever made or dropped, so their number is known.
module Mutation (Holder, cells, chainLength) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import GHC.Arr (listArray, unsafeAt)
import GHC.Conc
import GHC.IOArray

data Chain = End | Cell !Int !Chain

data Holder = InIORefs | InTVars | InMVars | InArray | InThunks deriving (Bounded, Enum)

chainLength :: Int
chainLength = 25

chain :: Int -> IO Chain
chain first = evaluate (foldr Cell End [first .. first + chainLength - 1])

-- A thunk that has the chain as its value, and its only holder.
delayed :: Int -> Chain -> Chain
delayed n value = if n < 0 then End else value
{-# NOINLINE delayed #-}

-- How to read and write each of so many places.
places :: Holder -> Int -> IO (Int -> IO Chain, Int -> Chain -> IO ())
places holder count = case holder of
  InIORefs -> variables newIORef readIORef writeIORef
  InTVars -> variables newTVarIO readTVarIO (\variable -> atomically . writeTVar variable)
  InMVars -> variables newMVar readMVar (\variable -> void . swapMVar variable)
  InThunks -> variables newIORef (readIORef >=> evaluate) (\variable -> writeIORef variable . delayed count)
  InArray -> (\array -> (readIOArray array, writeIOArray array)) <$> newIOArray (0, count - 1) End
  where
    variables new get set = do
      array <- listArray (0, count - 1) <$> replicateM count (new End)
      pure (get . unsafeAt array, set . unsafeAt array)

-- Makes so many chains, and returns an action that swaps a given number of pairs.
cells :: Holder -> Int -> IO (Int -> IO ())
cells holder count = do
  (get, set) <- places holder count
  forM_ [0 .. count - 1] $ \place -> chain place >>= set place
  turns <- newIORef 0
  pure $ \swaps -> replicateM_ swaps $ do
    turn <- atomicModifyIORef' turns (\n -> (n + 1, n))
    let (a, b) = (turn * 7919 `mod` count, turn * 104729 `div` 3 `mod` count)
    first <- get a
    second <- get b
    set a second
    set b first
