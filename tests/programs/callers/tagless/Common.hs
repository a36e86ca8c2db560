{-# LANGUAGE GeneralizedNewtypeDeriving #-}

-- A bank's operations as type classes, helpers written against them, and their interpreter.
module Common where

import Control.Monad (when)
import Control.Monad.Except
import Control.Monad.Reader
import Control.Monad.State.Strict
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap

class Monad m => Accounts m where
  balance :: Int -> m Int
  setBalance :: Int -> Int -> m ()

class Monad m => Audit m where
  record :: Int -> m ()

class Monad m => Rules m where
  fee :: Int -> m Int
  refuse :: String -> m a
  orElse :: m a -> m a -> m a

deposit :: (Accounts m, Audit m) => Int -> Int -> m ()
deposit account amount = do
  old <- balance account
  setBalance account (old + amount)
  record amount

withdraw :: (Accounts m, Audit m, Rules m) => Int -> Int -> m ()
withdraw account amount = do
  charge <- fee amount
  old <- balance account
  when (old < amount + charge) $ refuse "insufficient funds"
  deposit account (negate (amount + charge))

data Bank = Bank {accounts :: !(IntMap Int), trail :: !Int}

newtype App a = App (ReaderT Int (ExceptT String (StateT Bank IO)) a)
  deriving (Functor, Applicative, Monad)

instance Accounts App where
  balance account = App (gets (IntMap.findWithDefault 0 account . accounts))
  setBalance account new = App (modify' (\b -> b {accounts = IntMap.insert account new (accounts b)}))

instance Audit App where
  record event = App (modify' (\b -> b {trail = (trail b * 31 + event) `mod` 1000003}))

instance Rules App where
  fee amount = App (asks (\rate -> 1 + amount * rate `div` 100))
  refuse = App . throwError
  orElse (App first) (App second) = App (first `catchError` const second)

runApp :: App () -> Bank -> IO Bank
runApp (App program) bank = do
  (result, after) <- runStateT (runExceptT (runReaderT program 2)) bank
  either fail (\() -> return $! after) result
