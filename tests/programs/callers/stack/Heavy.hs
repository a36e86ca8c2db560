{-# LANGUAGE CPP, FlexibleContexts #-}

module Heavy (receive) where

import Common
import Control.Monad
import Control.Monad.State.Strict (gets)

receive :: Shop m => [Int] -> m Int
receive crates = forM_ crates unpack >> gets units
  where
    unpack crate = do
      before <- gets moves
      move (crate + before `rem` 7)
#ifdef SPECIALISED
{-# INLINABLE receive #-}
#else
{-# NOINLINE receive #-}
#endif
