{-# LANGUAGE GADTs #-}

-- Effects as the freer libraries encode them: a request, and a queue of what to do with its answer.
module Common (Eff, Request (..), send, run, credit) where

import Control.Monad (ap, liftM)
import qualified Data.IntMap.Strict as IntMap

data Request a where
  Load :: Int -> Request Int
  Save :: Int -> Int -> Request ()
  Lift :: IO a -> Request a

data Eff a where
  Done :: a -> Eff a
  Ask :: Request x -> Queue x a -> Eff a

data Queue a b where
  One :: (a -> Eff b) -> Queue a b
  Both :: Queue a x -> Queue x b -> Queue a b

instance Functor Eff where fmap = liftM

instance Applicative Eff where
  pure = Done
  (<*>) = ap

instance Monad Eff where
  Done x >>= next = next x
  Ask request queue >>= next = Ask request (Both queue (One next))

send :: Request a -> Eff a
send request = Ask request (One Done)

resume :: Queue a b -> a -> Eff b
resume (One next) x = next x
resume (Both (Both a b) c) x = resume (Both a (Both b c)) x
resume (Both (One next) rest) x = case next x of
  Done y -> resume rest y
  Ask request queue -> Ask request (Both queue rest)

run :: IntMap.IntMap Int -> Eff a -> IO Int
run store (Done _) = return (sum store)
run store (Ask (Load key) queue) = run store (resume queue $! IntMap.findWithDefault 0 key store)
run store (Ask (Save key value) queue) = (run $! IntMap.insert key value store) (resume queue ())
run store (Ask (Lift action) queue) = action >>= run store . resume queue

credit :: Int -> Eff ()
credit amount = do
  balance <- send (Load (amount `rem` 8))
  send (Save (amount `rem` 8) ((balance + amount) `rem` 99991))
