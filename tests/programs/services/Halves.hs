{-# LANGUAGE OverloadedStrings #-}
-- A server that writes each answer in two halves, without TCP_NODELAY. It listens with no backlog, and
-- closes its listener once it has a client, so that nothing shows which end made the connection.
module Main (main) where

import Control.Monad
import qualified Data.ByteString as B
import Network.Socket
import Network.Socket.ByteString
import System.IO

main :: IO ()
main = do
  listener <- socket AF_INET Stream 0
  withFdSocket listener setCloseOnExecIfNeeded
  bind listener (SockAddrInet 0 (tupleToHostAddress (127, 0, 0, 1))) >> listen listener 0
  getSocketName listener >>= \address -> putStrLn ("ready " ++ show address) >> hFlush stdout
  (client, _) <- accept listener
  close listener
  let serve = do
        request <- recv client 4096
        unless (B.null request) $
          sendAll client "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n" >> sendAll client "ok" >> serve
  serve
