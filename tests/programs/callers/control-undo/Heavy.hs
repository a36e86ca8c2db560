-- Recalculates the sheet, and takes the edits back if the result is out of bounds.
module Heavy (recalculate) where

import Common
import Control.Monad (when)
import Data.IORef
import Data.IntMap.Strict (IntMap)

recalculate :: Sheet -> Int -> History -> IO Int
recalculate sheet formulas history = do
  cells <- readIORef sheet
  let result = sum [evaluate cells (formula * 50) 50 | formula <- [1 .. formulas]] `mod` 1000
  when (result > 500) (undo history)
  return $! result + sum (touched history [])
{-# NOINLINE recalculate #-}

-- A formula that depends on the rows above it.
evaluate :: IntMap Int -> Int -> Int -> Int
evaluate _ _ 0 = 1
evaluate cells row depth = (cell cells row + 3 * evaluate cells (row - 1) (depth - 1)) `mod` 10007
