-- Heals the wounded, and scores each treatment.
module Medium (heal) where

import Common
import Control.Lens
import Control.Monad (forM_)

heal :: Int -> Game ()
heal turns = forM_ [1 .. turns] $ \turn -> do
  before <- use teams
  after <- forOf (traversed . units . traversed . filtered (\u -> u ^. health < 100)) before $ \unit -> do
    award (unit ^. position . x + turn)
    return $! unit & health %~ \h -> 40 + (h + turn) `mod` 60
  teams .= after
  settle
{-# NOINLINE heal #-}
