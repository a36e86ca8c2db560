{-# LANGUAGE FlexibleContexts #-}

-- Serves random requests from the cache, and fills it on a miss.
module Heavy (serveRequests) where

import Common
import Control.Monad (replicateM_)

serveRequests :: (Has (State Cache) sig m, Has (State Seed) sig m, Has (Reader Capacity) sig m) => Int -> m ()
serveRequests count = replicateM_ count $ do
  key <- random 200
  found <- fetch key
  case found of
    Just hits -> store key (hits + 1)
    Nothing -> random 10 >>= store key
{-# NOINLINE serveRequests #-}
