-- In a transformer stack, N threads wait for ever in fetchOrder, and the main one throws from
-- checkOrder a hundred times a second. Neither function has a frame on any stack.
module Main (main) where

import Control.Concurrent
import Control.Exception (ErrorCall, try)
import Control.Monad (forM_, replicateM_, void)
import Control.Monad.Reader (ReaderT, runReaderT)
import Control.Monad.State.Strict (StateT, execStateT)
import Steps
import System.Environment (getArgs)
import System.IO (hFlush, stdout)
import System.Mem (performGC)

run :: ReaderT () (StateT Int IO) () -> IO ()
run action = execStateT (runReaderT action ()) 0 >>= print

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  reply <- newEmptyMVar
  replicateM_ count (forkIO (run (fetchOrder reply)))
  threadDelay 10000
  performGC
  putStrLn "ready" >> hFlush stdout
  forM_ [1 .. 60000] $ \order -> do
    void (try (run (checkOrder order)) :: IO (Either ErrorCall ()))
    threadDelay 10000
  putMVar reply 0
