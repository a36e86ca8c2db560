{-# LANGUAGE OverloadedStrings #-}
-- Store DATABASE POOL_SIZE PEER_PORT: a service with a pool of connections to PostgreSQL, and no spans.
module Main (main, search, lookUp, digest, price) where

import Control.Exception
import qualified Data.ByteString.Char8 as B
import qualified Data.ByteString.Lazy.Char8 as L
import Data.IORef
import Data.List (foldl')
import Data.Pool
import qualified Database.PostgreSQL.Simple as Sql
import Foreign.C.Types
import Network.HTTP.Types
import Network.Socket
import Network.Socket.ByteString
import Network.Wai
import Network.Wai.Handler.Warp
import System.Environment
import System.IO

foreign import ccall unsafe "usleep" stall :: CUInt -> IO CInt

{-# NOINLINE search #-}
search :: Sql.Connection -> IO Int
search connection = do
  rows <- Sql.query_ connection "select 1 from pg_sleep(0.15)"
  evaluate (length (rows :: [Sql.Only Int]))

{-# NOINLINE lookUp #-}
lookUp :: Sql.Connection -> IO Int
lookUp connection = do
  rows <- Sql.query_ connection "select 1"
  evaluate (length (rows :: [Sql.Only Int]))

{-# NOINLINE digest #-}
digest :: Int -> Int
digest seed = foldl' (\sum' i -> sum' + length (show (i * seed))) 0 [1 .. 200000]

{-# NOINLINE price #-}
price :: PortNumber -> IO Int
price port = bracket (socket AF_INET Stream 0) close $ \peer -> do
  connect peer (SockAddrInet port (tupleToHostAddress (127, 0, 0, 1)))
  sendAll peer "?"
  evaluate . B.length =<< recv peer 10

main :: IO ()
main = do
  [database, size, peerPort] <- getArgs
  pool <- createPool (Sql.connectPostgreSQL (B.pack database)) Sql.close 1 60 (read size)
  counter <- newIORef 1
  (port, listener) <- openFreePort
  putStrLn ("ready 127.0.0.1:" ++ show port) >> hFlush stdout
  runSettingsSocket defaultSettings listener $ \request respond -> do
    result <- case pathInfo request of
      ["search"] -> withResource pool search
      ["items", _] -> withResource pool lookUp
      ["price"] -> price (read peerPort)
      ["digest"] -> atomicModifyIORef' counter (\n -> (n + 1, n)) >>= evaluate . digest
      -- An unsafe call keeps its capability, and so soon stops every thread.
      _ -> fromIntegral <$> stall 1500000
    respond (responseLBS status200 [] (L.pack (show result)))
