-- Moves every unit, and wears down those that end up in the marsh.
module Heavy (march) where

import Common
import Control.Lens
import Control.Monad (forM_, when)

march :: Int -> Game ()
march turns = forM_ [1 .. turns] $ \turn -> do
  zoom everyUnit $ do
    zoom position (walk turn)
    row <- use (position . y)
    when (row < 8) $ health %= max 1 . subtract 3
  settle
{-# NOINLINE march #-}
