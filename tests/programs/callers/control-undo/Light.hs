-- Fills a few cells with the sums of long ranges, and records how to take that back.
module Light (fillSums) where

import Common
import Control.Monad (foldM)
import Data.IORef
import Data.List (foldl')

fillSums :: Sheet -> Int -> Int -> History -> IO History
fillSums sheet start reach history = foldM fill history [start .. start + 3]
  where
    fill (History back rows) row = do
      cells <- readIORef sheet
      setCell sheet row (foldl' (\total i -> total + cell cells i) 0 [row .. row + reach] `mod` 1000)
      let old = cell cells row
      old `seq` return (History (setCell sheet row old >> back) (rows . (row :)))
{-# NOINLINE fillSums #-}
