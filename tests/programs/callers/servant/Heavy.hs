{-# LANGUAGE FlexibleContexts #-}

-- The handler that places an order, and orders more of whatever has run out.
module Heavy (checkout) where

import Common
import Control.Monad (forM)
import Control.Monad.Except
import Control.Monad.IO.Class
import Control.Monad.Reader
import Servant

checkout :: (MonadReader Env m, MonadError ServerError m, MonadIO m) => Int -> m Int
checkout size = do
  charges <- forM (basket size) $ \key -> do
    item <- findItem key
    adjustStock key (-1) `catchError` \_ -> adjustStock key 49
    withTax (price item)
  return $! sum charges
{-# NOINLINE checkout #-}
