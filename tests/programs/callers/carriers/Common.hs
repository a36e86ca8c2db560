{-# LANGUAGE ConstraintKinds, DeriveFunctor, FlexibleContexts, FlexibleInstances #-}
{-# LANGUAGE FunctionalDependencies, GADTs, GeneralizedNewtypeDeriving, KindSignatures #-}
{-# LANGUAGE TypeOperators, UndecidableInstances #-}

-- A small effect library in the style of fused-effects, with first-order effects only.
module Common where

import Control.Monad.Reader (ReaderT (..))
import Control.Monad.State.Strict (StateT (..), lift)
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap
import Data.Kind (Type)

data (f :+: g) (a :: Type) = L (f a) | R (g a)
infixr 4 :+:

class Member (e :: Type -> Type) sig where inj :: e a -> sig a
instance {-# OVERLAPPING #-} Member e (e :+: rest) where inj = L
instance Member e rest => Member e (other :+: rest) where inj = R . inj

class Monad m => Algebra sig m | m -> sig where alg :: sig a -> m a
instance Algebra IO IO where alg = id

type Has e sig m = (Member e sig, Algebra sig m)

send :: Has e sig m => e a -> m a
send = alg . inj

data Reader r a where Ask :: Reader r r

data State s a where
  Get :: State s s
  Put :: s -> State s ()

newtype ReaderC r m a = ReaderC (ReaderT r m a) deriving (Functor, Applicative, Monad)
newtype StateC s m a = StateC (StateT s m a) deriving (Functor, Applicative, Monad)

instance Algebra sig m => Algebra (Reader r :+: sig) (ReaderC r m) where
  alg (L Ask) = ReaderC (ReaderT return)
  alg (R other) = ReaderC (lift (alg other))

instance Algebra sig m => Algebra (State s :+: sig) (StateC s m) where
  alg (L Get) = StateC (StateT (\s -> return (s, s)))
  alg (L (Put s)) = StateC (StateT (\_ -> return ((), s)))
  alg (R other) = StateC (lift (alg other))

runReader :: r -> ReaderC r m a -> m a
runReader r (ReaderC m) = runReaderT m r

runState :: s -> StateC s m a -> m (a, s)
runState s (StateC m) = runStateT m s

modify :: Has (State s) sig m => (s -> s) -> m ()
modify f = send Get >>= \s -> send . Put $! f s

-- What the three programs share: a cache of limited size, and random numbers.
newtype Capacity = Capacity Int
newtype Seed = Seed Int
newtype Cache = Cache (IntMap Int)

random :: Has (State Seed) sig m => Int -> m Int
random limit = do
  Seed old <- send Get
  send . Put $! Seed ((old * 1103515245 + 12345) `mod` 2147483648)
  return $! old `div` 65536 `mod` limit

fetch :: Has (State Cache) sig m => Int -> m (Maybe Int)
fetch key = send Get >>= \(Cache entries) -> return $! IntMap.lookup key entries

store :: (Has (State Cache) sig m, Has (Reader Capacity) sig m) => Int -> Int -> m ()
store key value = do
  Capacity slots <- send Ask
  modify (\(Cache entries) -> Cache (IntMap.insert (key `mod` slots) value entries))
