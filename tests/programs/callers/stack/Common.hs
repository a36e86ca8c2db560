{-# LANGUAGE ConstraintKinds, CPP, FlexibleContexts #-}

-- The stock of a shop, in mtl style. With -DSPECIALISED every function is INLINABLE.
module Common (Shop, Stock (..), move) where

import Control.Monad (when)
import Control.Monad.Except (MonadError, throwError)
import Control.Monad.Reader (MonadReader, ask)
import Control.Monad.State.Strict (MonadState, modify')

data Stock = Stock {units :: !Int, moves :: !Int}

type Shop m = (MonadState Stock m, MonadReader Int m, MonadError String m)

move :: Shop m => Int -> m ()
move amount = do
  largest <- ask
  when (amount > largest) (throwError "too many")
  modify' (\stock -> Stock ((units stock * 17 + amount) `rem` 99991) (moves stock + 1))
#ifdef SPECIALISED
{-# INLINABLE move #-}
#else
{-# NOINLINE move #-}
#endif
