{-# LANGUAGE FlexibleContexts #-}

-- The handler that counts the items that are running low.
module Light (lowStock) where

import Common
import Control.Monad (filterM)
import Control.Monad.IO.Class
import Control.Monad.Reader

lowStock :: (MonadReader Env m, MonadIO m) => Int -> m Int
lowStock size = do
  low <- filterM (fmap (< 10) . inStock) (basket size)
  return $! length low
{-# NOINLINE lowStock #-}
