-- Ways in which a process forks, waits and ends. The first argument chooses one.
module Main (main, burn) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Foreign.C
import GHC.Clock
import System.Environment
import System.IO
import System.Posix

foreign import ccall "start_churn" startChurn :: CUInt -> IO ()
foreign import ccall "start_exec_trap" startExecTrap :: IO ()
foreign import ccall safe "timed_wait" timedWait :: CInt -> IO ()
foreign import ccall unsafe "end_main_thread" endMainThread :: IO ()

burn :: Int -> Int
burn n = length (show (product [1 .. toInteger (200 + n `mod` 7)]))
{-# NOINLINE burn #-}

burnFor :: Double -> IO ()
burnFor seconds = getMonotonicTime >>= \start ->
  let go n = evaluate (burn n) >> getMonotonicTime >>= \now -> when (now - start < seconds) (go (n + 1))
   in go 0

-- A deep stack takes long to copy, so a ptrace sampler has this thread stopped much of the time.
burnUnder :: Int -> IO Int
burnUnder 0 = 0 <$ burnFor 60
burnUnder depth = burnUnder (depth - 1) >>= \result -> pure $! result + depth

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  arguments <- getArgs
  case arguments of
    ["burn"] -> putStrLn "ready" >> burnFor 60
    ["churn", seed] -> do
      replicateM_ 200 (forkIO (threadDelay 60000000))
      startChurn (read seed)
      forever (burnFor 0.001 >> putStr "." >> hFlush stdout >> threadDelay 3000)
    ["exec-trap"] -> startExecTrap >> putStrLn "ready" >> threadDelay 60000000
    ["execs", "0"] -> putStrLn "the last exec is done"
    ["execs", count] -> do
      _ <- forkOn 1 (void (burnUnder 100000))
      threadDelay 30000
      self <- getExecutablePath
      executeFile self False ["execs", show (read count - 1 :: Int), "+RTS", "-N2"] Nothing
    ["timeouts"] -> do
      done <- newEmptyMVar
      forM_ [0 .. 2] (\kind -> forkIO (timedWait kind >> putMVar done ()))
      putStrLn "ready"
      replicateM_ 3 (takeMVar done)
    ["clean-up"] -> do
      stopped <- newEmptyMVar
      _ <- installHandler sigTERM (Catch (putStrLn "terminated" >> putMVar stopped ())) Nothing
      (putStrLn "ready" >> takeMVar stopped) `finally` (threadDelay 600000 >> putStrLn "cleaned up")
    ["prefork"] -> do
      child <- forkProcess (putStrLn "ready" >> burnFor 20)
      _ <- installHandler sigTERM (Catch (signalProcess sigKILL child)) Nothing
      void (getProcessStatus True False child)
    ["daemon"] -> void . forkProcess $ do
      _ <- createSession
      void (forkProcess (getProcessID >>= print >> burnFor 20))
    ["headless"] -> do
      _ <- forkIO (threadDelay 50000 >> endMainThread >> putStrLn "ready" >> burnFor 60)
      threadDelay 60000000
    _ -> fail "unknown mode"
