-- A server with one slow request at a time, among threads that wait by design: "idlers SECONDS".
-- With a second argument, each request hands its work to one thread, and waits for that.
module Main where

import Control.Concurrent
import Control.Monad
import Control.Reaper
import Data.IORef
import Network.Socket
import System.Environment (getArgs)

sweep :: IORef Int -> IO ()
sweep sessions = forever (threadDelay 30000000 >> modifyIORef' sessions (subtract 1))
{-# NOINLINE sweep #-}

askBank :: IORef Int -> IO ()
askBank sessions = threadDelay 200000 >> modifyIORef' sessions (+ 1)
{-# NOINLINE askBank #-}

main :: IO ()
main = do
  seconds : rest <- getArgs
  sessions <- newIORef 0
  listener <- socket AF_INET Stream 0
  bind listener (SockAddrInet 0 (tupleToHostAddress (127, 0, 0, 1))) >> listen listener 1
  _ <- forkIO (forever (accept listener))
  _ <- forkIO (sweep sessions)
  reaper <- mkReaper defaultReaperSettings {reaperDelay = 30000000}
  reaperAdd reaper ()
  done <- newEmptyMVar
  jobs <- newChan
  unless (null rest) (void (forkIO (forever (readChan jobs >>= \reply -> askBank sessions >> putMVar reply ()))))
  let work = if null rest then askBank sessions else newEmptyMVar >>= \reply -> writeChan jobs reply >> takeMVar reply
      request n = forkIO (work >> if n <= (1 :: Int) then putMVar done () else void (request (n - 1)))
  _ <- request (round (read seconds * 5 :: Double))
  takeMVar done
