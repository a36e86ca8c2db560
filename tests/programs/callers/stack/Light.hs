{-# LANGUAGE CPP, FlexibleContexts #-}

module Light (dispatch) where

import Common
import Control.Monad
import Control.Monad.State.Strict (gets)

dispatch :: Shop m => [Int] -> m Int
dispatch parcels = do
  mapM_ move parcels
  gets moves
#ifdef SPECIALISED
{-# INLINABLE dispatch #-}
#else
{-# NOINLINE dispatch #-}
#endif
