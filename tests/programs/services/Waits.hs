{-# LANGUAGE OverloadedStrings #-}
-- Waits KIND [PORT]: waits of known number and length. It needs only GHC's own libraries.
module Main (main, viaManager, viaPoll, viaRead, forChild, forPipe, twoWrites) where

import Control.Concurrent
import Control.Monad
import qualified Data.ByteString.Char8 as B
import Foreign.C.Types
import GHC.IO.Handle.FD (fdToHandle)
import System.Environment
import System.IO
import System.Process

foreign import ccall safe "connect_to" connectTo :: CInt -> CInt -> IO CInt
foreign import ccall safe "ask_with_poll" askWithPoll :: CInt -> IO CInt
foreign import ccall safe "ask_with_read" askWithRead :: CInt -> IO CInt
foreign import ccall unsafe "never_block" neverBlock :: CInt -> IO CInt

{-# NOINLINE viaManager #-}
viaManager :: Handle -> IO ()
viaManager peer = B.hPut peer "?" >> hFlush peer >> B.hGet peer 1 >> yield

{-# NOINLINE twoWrites #-}
twoWrites :: Handle -> IO ()
twoWrites peer = B.hPut peer "." >> hFlush peer >> viaManager peer >> yield

{-# NOINLINE viaPoll #-}
viaPoll :: CInt -> IO ()
viaPoll peer = askWithPoll peer >> yield

{-# NOINLINE viaRead #-}
viaRead :: CInt -> IO ()
viaRead peer = askWithRead peer >> yield

{-# NOINLINE forChild #-}
forChild :: IO ()
forChild = spawnProcess "sleep" ["0.05"] >>= waitForProcess >> yield

{-# NOINLINE forPipe #-}
forPipe :: IO ()
forPipe = do
  (_, Just output, _, _) <- createProcess (shell "sleep 0.05; echo") {std_out = CreatePipe}
  hGetLine output >> hClose output

-- Its child writes more than a pipe holds.
withTool :: Bool -> IO ()
withTool readsFirst = do
  (_, Just output, _, child) <- createProcess (shell "exec seq 200000") {std_out = CreatePipe}
  when readsFirst (void (B.hGetContents output))
  void (waitForProcess child)
  hClose output

main :: IO ()
main = do
  kind : rest <- getArgs
  let socketOf noDelay = connectTo (read (head rest)) noDelay
      handleOf noDelay = socketOf noDelay >>= neverBlock >>= fdToHandle
  putStrLn "ready" >> hFlush stdout
  case kind of
    "each" -> do
      handleOf 1 >>= \peer -> do
        replicateM_ 10 (viaManager peer)
        -- It only looks, and does not wait.
        hReady peer >> threadDelay 20000 >> hClose peer
      socketOf 1 >>= \peer -> replicateM_ 7 (viaPoll peer) >> replicateM_ 5 (viaRead peer)
      replicateM_ 4 forChild
      replicateM_ 3 forPipe
    "stuck" -> do
      _ <- forkIO (handleOf 1 >>= viaManager)
      when rtsSupportsBoundThreads $ mapM_ forkIO [socketOf 1 >>= viaPoll, callProcess "sleep" ["20"]]
      threadDelay 60000000
    "nagle" -> handleOf 0 >>= replicateM_ 30 . twoWrites
    "no-delay" -> handleOf 1 >>= replicateM_ 30 . twoWrites
    "full-pipe" -> withTool False
    _ -> forever (withTool True)
