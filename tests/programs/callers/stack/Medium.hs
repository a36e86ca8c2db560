{-# LANGUAGE CPP, FlexibleContexts #-}

module Medium (recount) where

import Common
import Control.Monad
import Control.Monad.State.Strict (gets)

recount :: Shop m => [Int] -> m Int
recount shelves = do
  doubtful <- filterM (\shelf -> gets (\stock -> even (units stock + shelf))) shelves
  foldM (\count shelf -> move shelf >> (return $! count + 1)) 0 doubtful
#ifdef SPECIALISED
{-# INLINABLE recount #-}
#else
{-# NOINLINE recount #-}
#endif
