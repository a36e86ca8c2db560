-- A web service with three faults: /report is slow, /stock queues for a lock, and /order sometimes
-- throws. It prints its port, on the loopback address.
{-# LANGUAGE BangPatterns, OverloadedStrings #-}
module Main (main, greet, renderReport, checkStock, parseQuantity) where

import Control.Concurrent
import Control.Exception
import qualified Data.ByteString.Char8 as Strict
import qualified Data.ByteString.Lazy.Char8 as Lazy
import Data.IORef
import Debug.Trace
import Network.HTTP.Types
import Network.Wai
import Network.Wai.Handler.Warp
import System.IO

-- Each has a loop of its own, which allocates, so that its thread can be descheduled.
{-# NOINLINE greet #-}
greet :: Int -> Int
greet seed = go (4000 :: Int) 0
  where go 0 !total = total
        go n !total = go (n - 1) (total + length (show (seed + n)))

{-# NOINLINE renderReport #-}
renderReport :: Int -> Int
renderReport seed = go (600000 :: Int) 0
  where go 0 !total = total
        go n !total = go (n - 1) (total + length (show (seed * n)))

{-# NOINLINE checkStock #-}
checkStock :: MVar Int -> IO Int
checkStock stock = do
  left <- modifyMVar stock (\n -> threadDelay 3000 >> pure (n + 1, n))
  evaluate (left + 1)

{-# NOINLINE parseQuantity #-}
parseQuantity :: Int -> Int
parseQuantity n = read (if n `mod` 10 == 0 then show n ++ " dozen" else show n) + 1

spans :: Middleware
spans application request respond =
  bracket_ (traceEventIO ("START " ++ path)) (traceEventIO ("STOP " ++ path)) (application request respond)
  where path = Strict.unpack (rawPathInfo request)

service :: MVar Int -> IORef Int -> Application
service stock requests request respond = do
  n <- atomicModifyIORef' requests (\n -> (n + 1, n))
  answer <- case pathInfo request of
    ["report"] -> evaluate (renderReport n)
    ["stock"] -> checkStock stock
    ["order"] -> evaluate (parseQuantity n)
    _ -> evaluate (greet n)
  respond (responseLBS status200 [] (Lazy.pack (show answer)))

main :: IO ()
main = do
  application <- service <$> newMVar 0 <*> newIORef 1
  (port, socket) <- openFreePort
  putStrLn ("ready " ++ show port) >> hFlush stdout
  runSettingsSocket (setOnException (\_ _ -> pure ()) defaultSettings) socket (spans application)
