{-# LANGUAGE BangPatterns #-}

-- A large heap under steady change: a map of so many entries, of three objects and 96 bytes each,
-- then so many IORefs and so many threads. Whenever it was kept from running, it prints by its own
-- clocks when and for how long, in nanoseconds, and whether it was stopped. If not, it only had to
-- wait for a CPU.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as M
import Foreign
import Foreign.C
import GHC.Clock
import System.CPUTime
import System.Environment
import System.IO
import System.Mem

data Value = Value !Int !Int !Int

foreign import ccall unsafe getrusage :: CInt -> Ptr Int -> IO CInt

-- `stops` counts this thread's voluntary context switches, of which a stop by ptrace is one.
data Reading = Reading {now, idle, stops :: !Int}

reading :: IO Reading
reading = allocaArray 18 $ \usage -> do
  time <- fromIntegral <$> getMonotonicTimeNSec
  ran <- fromInteger . (`div` 1000) <$> getCPUTime
  throwErrnoIfMinus1_ "getrusage" (getrusage rusageThread usage)
  Reading time (time - ran) <$> peekElemOff usage nvcsw
  where
    rusageThread = 1
    nvcsw = 16

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [entries, variables, threads] <- map read <$> getArgs
  let build :: Int -> Int -> M.Map Int Value
      build from n = M.fromDistinctAscList [(k, Value k k k) | k <- [from .. from + n - 1]]
      !start = build 0 entries
  references <- foldM (\rest n -> (: rest) <$> newIORef n) [] [1 .. variables]
  gate <- newEmptyMVar
  replicateM_ threads (forkIO (readMVar gate))
  performMajorGC >> performMajorGC
  putStrLn "ready"
  -- A stop in the middle of a reading is counted in that one, but its time shows in the next.
  let change !n !table next earlier before
        | n < 0 = putMVar gate () >> print (M.size table)
        | otherwise = do
            let key i = (n * 7919 + i * 104729) `mod` min entries 20000
                !changed = foldr (\i -> M.insert (key i) (Value n i i)) table [1 .. 20]
            rest <- case next of
              reference : others -> others <$ writeIORef reference n
              [] -> pure references
            after <- reading
            let gap = idle after - idle before
            when (gap > 100000) . putStrLn . unwords . map show $ [now after, gap, fromEnum (stops after > stops earlier)]
            change (n + 1) changed rest before after
  reading >>= join (change 0 start references)
