{-# LANGUAGE FlexibleContexts #-}

-- The handler that quotes a price for a basket, with shipping.
module Medium (quote) where

import Common
import Control.Monad (foldM)
import Control.Monad.Except
import Control.Monad.IO.Class
import Control.Monad.Reader
import Servant

quote :: (MonadReader Env m, MonadError ServerError m, MonadIO m) => Int -> m Int
quote size = foldM addLine 0 (basket size)
  where
    addLine total key = do
      item <- findItem key
      goods <- withTax (price item)
      shipping <- local (\env -> env {taxRate = 7}) (withTax (weight item * 12))
      return $! total + goods + shipping
{-# NOINLINE quote #-}
