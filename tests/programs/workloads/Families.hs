{-# LANGUAGE MagicHash, UnboxedTuples #-}
-- Programs whose work is spread over processes, or whose probes are hit very unevenly.
module Main (main, blanks, bump, digest, step, plan, waitBriefly) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Debug.Trace (traceEventIO, traceMarkerIO)
import GHC.Exts
import GHC.IO (IO (..))
import System.Environment
import System.IO
import System.Posix.Process
import System.Posix.Signals (raiseSignal, sigKILL)
import System.Process (CreateProcess (..), createProcess, proc, waitForProcess)

foreign import ccall unsafe "_exit" exitAtOnce :: Int -> IO ()

digest :: Int -> Int
digest n = length (concatMap show [1 .. n])
{-# NOINLINE digest #-}

-- GHC moves its body to a binding that it names after `main`, and leaves only a jump here.
step :: Int -> IO Int
step n = evaluate (length (show n))
{-# NOINLINE step #-}

plan :: Int -> IO ()
plan n = evaluate (digest n) >> yield
{-# NOINLINE plan #-}

-- Each write calls the runtime's write barrier, which is in C.
bump :: IORef Int -> Int -> IO ()
bump variable n = forM_ [1 .. n] $ \i -> writeIORef variable $! i
{-# NOINLINE bump #-}

-- Each array takes 112 bytes, of which only its header and its size are written.
blanks :: Int -> IO ()
blanks n = replicateM_ n (IO (\s -> case newByteArray# 96# s of (# s', array #) -> (# touch# array s', () #)))
{-# NOINLINE blanks #-}

waitBriefly :: IO ()
waitBriefly = threadDelay 20000 >> yield
{-# NOINLINE waitBriefly #-}

throwMany :: Int -> IO ()
throwMany count = forM_ [1 .. count] $ \n -> (try (throwIO Overflow) :: IO (Either ArithException ())) >> step n

inChildren :: Int -> IO () -> IO ()
inChildren count action = replicateM_ count (forkProcess action >>= getProcessStatus True False)

spanning :: String -> IO a -> IO a
spanning label = bracket_ (traceEventIO ("START " ++ label)) (traceEventIO ("STOP " ++ label))

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  mode : numbers <- getArgs
  case (mode, map read numbers) of
    ("digest", [n]) -> plan n
    ("steps", [n]) -> forM [1 .. n] step >>= print . sum
    ("forks", [children, throws]) -> throwMany throws >> inChildren children (throwMany throws)
    ("forked-digests", [children, n]) -> plan n >> inChildren children (plan n)
    ("abrupt-digests", [children, n]) -> plan n >> inChildren children (plan n >> exitAtOnce 0)
    ("writes", [n]) -> newIORef 0 >>= \variable -> bump variable n >> readIORef variable >>= print
    ("blanks", [rounds]) -> newIORef 0 >>= \variable -> replicateM_ rounds (blanks 10000 >> bump variable 70000)
    ("dies", [n]) -> plan n >> raiseSignal sigKILL
    ("execs", [children, throws]) -> do
      self <- getExecutablePath
      inChildren children (executeFile self False ["forks", "0", show throws] Nothing)
    ("restarts", [before, after]) -> do
      self <- getExecutablePath
      plan before
      executeFile self False ["digest", show after] Nothing
    ("spawns", [count]) -> forM_ [1 .. count] $ \n -> do
      plan (20000 + n)
      (_, _, _, child) <- createProcess (proc "true" []) {close_fds = True}
      waitForProcess child
    ("noise", [count]) -> forM_ [1 .. count] $ \n ->
      replicateM_ 30000 (traceEventIO "noise") >> traceMarkerIO ("phase " ++ show n) >> threadDelay 20000
    ("job", [count, n]) -> forM_ [1 .. count] $ \k -> spanning "step" (plan (n + k `mod` 9))
    ("serve", [n]) -> do
      putStrLn "ready"
      forM_ [0, 1] $ \capability -> forkOn capability (forM_ [1 ..] (\k -> spanning "page" (plan (n + k `mod` 9))))
      forever waitBriefly
    _ -> fail "unknown mode"
