{-# LANGUAGE BangPatterns #-}

-- Searches for the value that best fits a column, stores it, and records how to take that back.
module Medium (goalSeek) where

import Common
import Data.IORef

goalSeek :: Sheet -> Int -> Int -> History -> IO History
goalSeek sheet row tries history = do
  cells <- readIORef sheet
  let search !guess !best !least
        | guess > tries = do
            setCell sheet row best
            return (History (writeIORef sheet cells >> undo history) (touched history . (row :)))
        | miss < least = search (guess + 1) guess miss
        | otherwise = search (guess + 1) best least
        where
          miss = abs (cell cells guess * guess `mod` 4099 - row `mod` 4099)
  search 1 0 maxBound
{-# NOINLINE goalSeek #-}
