-- ManySpans COUNT: so many spans, each with a number of its own, from two threads.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Debug.Trace
import System.Environment

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  done <- newEmptyMVar
  forM_ [0, 1] $ \first -> forkIO $ do
    forM_ [first, first + 2 .. count - 1 :: Int] $ \number ->
      mapM_ (\word -> traceEventIO (word ++ show number ++ " step")) ["START ", "STOP "]
    putMVar done ()
  replicateM_ 2 (takeMVar done)
