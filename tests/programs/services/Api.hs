{-# LANGUAGE DataKinds, TypeOperators #-}
-- A Servant server, whose routes are types.
module Main (main) where

import Control.Concurrent
import Control.Monad.IO.Class
import Network.Wai.Handler.Warp
import Servant
import System.IO

type Api =
  "accounts" :> Capture "name" String :> "balance" :> Get '[JSON] Int
    :<|> "statements" :> QueryParam "token" String :> Get '[JSON] [Int]

server :: Server Api
server = pure . length :<|> const (liftIO (threadDelay 5000) >> pure [1 .. 100])

main :: IO ()
main = do
  (port, listener) <- openFreePort
  putStrLn ("ready 127.0.0.1:" ++ show port) >> hFlush stdout
  runSettingsSocket defaultSettings listener (serve (Proxy :: Proxy Api) server)
