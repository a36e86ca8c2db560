{-# LANGUAGE FlexibleContexts #-}

-- Ages the entries of the cache.
module Medium (decay) where

import Common
import Data.Foldable (for_, traverse_)

decay :: (Has (State Cache) sig m, Has (Reader Capacity) sig m) => Int -> m ()
decay count = do
  Capacity slots <- send Ask
  for_ [1 .. count] $ \i -> do
    let key = (i * 3 + count) `mod` slots
    fetch key >>= traverse_ (\hits -> store key (hits * 7 `div` 8))
{-# NOINLINE decay #-}
