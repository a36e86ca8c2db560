{-# LANGUAGE FlexibleContexts #-}

-- Overloaded steps, which wait or throw in the middle of a `do` block.
module Steps (fetchOrder, checkOrder) where

import Control.Concurrent.MVar (MVar, readMVar)
import Control.Exception (ErrorCall (..), throwIO)
import Control.Monad.State.Strict (MonadIO, MonadState, liftIO, modify')

fetchOrder :: (MonadState Int m, MonadIO m) => MVar Int -> m ()
fetchOrder reply = do
  order <- liftIO (readMVar reply)
  modify' (+ order)
{-# NOINLINE fetchOrder #-}

checkOrder :: (MonadState Int m, MonadIO m) => Int -> m ()
checkOrder order = do
  cost <- liftIO (throwIO (ErrorCall (show order)))
  modify' (+ cost)
{-# NOINLINE checkOrder #-}
