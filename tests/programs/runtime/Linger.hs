-- Holds 26 MB until it ends, and lingers after the collection that the runtime makes as it exits.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Exception (evaluate)
import qualified Data.Map.Strict as Map
import Foreign
import System.Mem (performGC)

foreign import ccall "&usleep" sleepForAddress :: FinalizerPtr ()

main :: IO ()
main = do
  -- A C finalizer of what is still alive runs after that collection.
  _ <- newForeignPtr sleepForAddress (nullPtr `plusPtr` 600000) >>= newStablePtr
  count <- evaluate (400000 :: Int)
  prices <- evaluate (Map.fromDistinctAscList [(key, key) | key <- [1 .. count]]) >>= newStablePtr
  performGC
  threadDelay 600000
  freeStablePtr prices
