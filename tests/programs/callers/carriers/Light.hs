{-# LANGUAGE FlexibleContexts #-}

-- Estimates the use of the cache from a random sample.
module Light (survey) where

import Common
import Control.Monad (replicateM)
import Data.Maybe (catMaybes)

survey :: (Has (State Cache) sig m, Has (State Seed) sig m) => Int -> m Int
survey count = do
  found <- replicateM count (random 128 >>= fetch)
  return $! sum (catMaybes found)
{-# NOINLINE survey #-}
