-- Pays each team for its units that stand on a mine.
module Light (collect) where

import Common
import Control.Lens
import Control.Monad (forM_, when)

collect :: Int -> Game ()
collect turns = forM_ [1 .. turns] $ \turn -> do
  current <- use teams
  iforOf_ itraversed current $ \name team ->
    forOf_ (units . folded . position) team $ \p ->
      when ((p ^. x + p ^. y + turn) `mod` 8 == 0) $ teams . ix name . gold += 5
  uses teams (sumOf (folded . gold)) >>= award
{-# NOINLINE collect #-}
