{-# LANGUAGE OverloadedStrings #-}
-- Site PORT|SOCKET_PATH: a Warp server with an answer of each kind, and no spans.
module Main (main, crunch, grind) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.Exception
import Control.Monad
import qualified Data.ByteString as B
import qualified Data.ByteString.Lazy as L
import qualified Data.ByteString.Lazy.Char8 as LC
import Data.Char (isDigit)
import Data.IORef
import Data.List (foldl')
import Network.HTTP.Types
import Network.Socket
import Network.Wai
import Network.Wai.Handler.Warp
import System.Environment
import System.IO

{-# NOINLINE crunch #-}
crunch :: Int -> Int
crunch seed = foldl' (\sum' i -> sum' + length (show (i * seed))) 0 [1 .. 20000]

{-# NOINLINE grind #-}
grind :: Int -> Int
grind seed = foldl' (\sum' i -> sum' + length (show (i + seed))) 0 [1 .. 40000]

site :: FilePath -> IORef Int -> QSem -> TQueue () -> Application
site file counter semaphore jobs request respond = case pathInfo request of
  [] -> plain "ok"
  ["crunch"] -> next >>= evaluate . crunch >>= plain . LC.pack . show
  ["grind"] -> next >>= evaluate . grind >>= plain . LC.pack . show
  ["users", _, "orders"] -> plain "none"
  -- The linker keeps this word as the end of the next.
  ["plenish"] -> plain "replenish"
  ["sleep"] -> threadDelay 50000 >> plain "slept"
  ["limited"] -> bracket_ (waitQSem semaphore) (signalQSem semaphore) (threadDelay 20000) >> plain "done"
  ["job"] -> atomically (readTQueue jobs) >> threadDelay 20000 >> plain "done"
  ["large"] -> plain (L.replicate 20000000 120)
  ["file"] -> respond (responseFile status200 [] file Nothing)
  ["stream"] -> respond $ responseStream status200 [] $ \write flush ->
    replicateM_ 4 (write "HTTP/1.1 500 is only a part of this answer" >> flush >> threadDelay 25000) >> write "end"
  ["upload"] -> strictRequestBody request >>= plain . LC.pack . show . L.length
  ["fail"] -> respond (responseLBS status503 [] "no")
  ["upgrade"] -> respond (responseRaw echo (responseLBS status500 [] ""))
  _ -> respond (responseLBS status404 [] "unknown")
  where
    plain = respond . responseLBS status200 []
    next = atomicModifyIORef' counter (\n -> (n + 1, n))
    echo receive send = do
      () <- send "HTTP/1.1 101 Switching Protocols\r\nUpgrade: echo\r\n\r\n"
      let loop = receive >>= \bytes -> unless (B.null bytes) (send bytes >> loop)
      loop

main :: IO ()
main = do
  [place] <- getArgs
  jobs <- newTQueueIO
  application <- site <$> getExecutablePath <*> newIORef 1 <*> newQSem 2 <*> pure jobs
  feeds <- lookupEnv "JOBS"
  forM_ feeds $ \_ -> forkIO (forever (threadDelay 10000 >> atomically (writeTQueue jobs ())))
  listener <- socket (if all isDigit place then AF_INET else AF_UNIX) Stream 0
  bind listener $
    if all isDigit place then SockAddrInet (read place) (tupleToHostAddress (127, 0, 0, 1)) else SockAddrUnix place
  listen listener 1024
  getSocketName listener >>= \address -> putStrLn ("ready " ++ show address) >> hFlush stdout
  runSettingsSocket (setOnException (\_ _ -> pure ()) defaultSettings) listener application
