{-# LANGUAGE FlexibleContexts #-}

-- A shop's environment, its application monad, and the logic that its handlers share.
module Common where

import Control.Monad (when)
import Control.Monad.Except
import Control.Monad.IO.Class
import Control.Monad.Reader
import Data.IORef
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Servant

data Item = Item {price :: !Int, weight :: !Int}
data Env = Env {catalogue :: IntMap Item, stock :: IORef (IntMap Int), queries :: IORef Int, taxRate :: Int}

type App = ReaderT Env Handler

newEnv :: IO Env
newEnv = Env items <$> newIORef (50 <$ items) <*> newIORef 0 <*> pure 19
  where
    items = IntMap.fromList [(k, Item (100 + k * 37 `mod` 900) (1 + k `mod` 20)) | k <- [0 .. 255]]

basket :: Int -> [Int]
basket size = [(size + i * 13) `mod` 256 | i <- [1 .. size]]

countQuery :: (MonadReader Env m, MonadIO m) => m ()
countQuery = asks queries >>= \ref -> liftIO (modifyIORef' ref (+ 1))

findItem :: (MonadReader Env m, MonadError ServerError m, MonadIO m) => Int -> m Item
findItem key = do
  countQuery
  asks (IntMap.lookup key . catalogue) >>= maybe (throwError err404) return

withTax :: MonadReader Env m => Int -> m Int
withTax amount = do
  rate <- asks taxRate
  return $! amount + amount * rate `div` 100

inStock :: (MonadReader Env m, MonadIO m) => Int -> m Int
inStock key = do
  countQuery
  levels <- asks stock >>= liftIO . readIORef
  return $! IntMap.findWithDefault 0 key levels

adjustStock :: (MonadReader Env m, MonadError ServerError m, MonadIO m) => Int -> Int -> m ()
adjustStock key change = do
  level <- inStock key
  when (level + change < 0) $ throwError err409
  ref <- asks stock
  liftIO (modifyIORef' ref (IntMap.insert key (level + change)))
