-- GHC inlines `read` here as it did in a module of base, System.Info, which is not linked. So this
-- program has copies of a few of that module's functions, and `spin` lies among them.
module Main (main) where

import Control.Concurrent (forkIO, newEmptyMVar, putMVar, takeMVar)
import System.Environment (getArgs)

spin :: Int -> Int -> Int
spin 0 total = total
spin steps total = spin (steps - 1) $! (total * 31 + steps) `rem` 1000003
{-# NOINLINE spin #-}

main :: IO ()
main = do
  [steps] <- map read <$> getArgs
  result <- newEmptyMVar
  _ <- forkIO (putMVar result $! spin steps 1)
  takeMVar result >>= print
