{-# LANGUAGE DataKinds, OverloadedStrings, TypeOperators #-}

-- Three servant handlers, served by calling the WAI application directly. The argument is the
-- length of the run, in about tenths of a second.
module Main (main) where

import Common
import Control.Monad (forM_)
import Control.Monad.Reader (runReaderT)
import Data.ByteString.Builder (toLazyByteString)
import qualified Data.ByteString.Lazy as Bytes
import Data.IORef
import Data.Text (Text, pack)
import Heavy
import Light
import Medium
import Network.Wai
import Network.Wai.Internal (ResponseReceived (..))
import Servant
import System.Environment (getArgs)
import Truth

type Api =
  "checkout" :> Capture "size" Int :> Post '[JSON] Int
    :<|> "quote" :> Capture "size" Int :> Get '[JSON] Int
    :<|> "low-stock" :> Capture "size" Int :> Get '[JSON] Int

server :: ServerT Api App
server = checkout :<|> quote :<|> lowStock

application :: Env -> Application
application env = serve api (hoistServer api (`runReaderT` env) server)
  where
    api = Proxy :: Proxy Api

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  app <- application <$> newEnv
  checksum <- newIORef (0 :: Int)
  let absorb chunk = modifyIORef' checksum $ \old ->
        Bytes.foldl' (\s byte -> (s * 31 + fromIntegral byte) `mod` 1000003) old (toLazyByteString chunk)
      call method route size =
        app defaultRequest {requestMethod = method, pathInfo = [route, pack (show size)]} $ \response -> do
          let (_, _, withBody) = responseToStream response
          withBody $ \body -> body absorb (return ())
          return ResponseReceived
  forM_ [1 .. count * 120 :: Int] $ \r -> do
    let size = 10 + r * 7 `mod` 11
    markIO Heavy
    call "POST" "checkout" (size * 32)
    markIO Medium
    call "GET" "quote" (size * 30)
    markIO Light
    call "GET" "low-stock" (size * 12)
    markIO Driver
  readIORef checksum >>= print
