-- Stays in one state for good, for tests/replays/save: "replay CASE".
module Main (main) where

import qualified Allocation
import Budget
import Calls
import Control.Concurrent
import Control.Exception
import Control.Monad
import Depth
import GHC.Conc (labelThread)
import System.Environment (getArgs)

main :: IO ()
main = do
  [name] <- getArgs
  callback <- wrap (myThreadId >>= (`labelThread` "callback") >> void (calledBack 600))
  done <- newEmptyMVar
  -- On the last capability, so that its number is not 0 where there are two.
  count <- getNumCapabilities
  _ <- forkOn (count - 1) $ flip finally (putMVar done ()) $ do
    myThreadId >>= (`labelThread` "worker")
    putStrLn "ready" >> flushAll
    forM_ [1 ..] $ \seed -> case name of
      "haskell" -> void (inHaskell 600)
      "unsafe" -> void (inUnsafeCall 600)
      "safe" -> void (inSafeCall 600)
      "callback" -> void (viaCallback callback)
      "gc" -> void (evaluate (Allocation.fill seed))
      "gmp" -> void (evaluate (multiply seed))
      _ -> void (evaluate (descend 2000 seed))
  takeMVar done
