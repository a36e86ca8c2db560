-- Two threads serve numbered requests between START and STOP events. A request for /compute works
-- in `crunch`, and every fifth does eight times as much. One for /store allocates in `build`, and
-- then sleeps inside a nested span. The argument is how many requests each thread serves.
module Main (main) where

import Budget (flushAll)
import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Debug.Trace (traceEventIO, traceMarkerIO)
import GHC.Conc (labelThread)
import System.Environment (getArgs)
import System.Mem (performMajorGC)

-- Each step allocates, so that the runtime can switch threads in the middle of a request.
crunch :: Int -> Integer -> Integer
crunch 0 acc = acc
crunch n acc = crunch (n - 1) $! (acc * 31 + toInteger n) `rem` 1000003
{-# NOINLINE crunch #-}

build :: Int -> Int
build n = length (reverse [n .. n + 100000])
{-# NOINLINE build #-}

inSpan :: String -> IO a -> IO ()
inSpan label action = traceEventIO ("START " ++ label) >> action >> traceEventIO ("STOP " ++ label)

compute :: Int -> IO ()
compute number = inSpan "/compute" $ do
  result <- evaluate (crunch (if number `rem` 5 == 0 then 1600000 else 200000) (toInteger number))
  when (result < 0) (putStrLn "never")
{-# NOINLINE compute #-}

store :: Int -> IO ()
store number = inSpan "/store" $ do
  size <- evaluate (build number)
  inSpan (show number ++ " disk") (threadDelay 20000)
  when (size < 0) (putStrLn "never")
{-# NOINLINE store #-}

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  putStrLn "ready" >> flushAll
  threadDelay 300000
  traceMarkerIO "serving"
  done <- forM (zip [0 ..] [("computer", compute), ("storer", store)]) $ \(capability, (name, serve)) -> do
    finished <- newEmptyMVar
    thread <- forkOn capability (mapM_ serve [1 .. count] >> putMVar finished ())
    finished <$ labelThread thread name
  mapM_ takeMVar done
  traceMarkerIO "served"
  performMajorGC
