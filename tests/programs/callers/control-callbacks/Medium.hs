-- Works out a discount for each region, and makes the table of callbacks that book its sales.
module Medium (subscribe) where

import Common
import Control.Monad (forM)
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import Data.List (foldl')

subscribe :: IORef Int -> Rule -> Int -> Int -> IO Callbacks
subscribe ledger valid start count = do
  entries <- forM [0 .. 7] $ \region -> do
    let first = start + region * count
        volume = foldl' (\v n -> v + cost (order n) `div` quantity (order n)) 0 [first .. first + count]
        discount = if valid (order volume) then volume `mod` 20 else 0
        book amount = modifyIORef' ledger (\total -> (total * 31 + amount - discount) `mod` 1000003)
    discount `seq` return (region, book)
  return $! IntMap.fromList entries
{-# NOINLINE subscribe #-}
