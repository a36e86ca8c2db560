-- A control, in direct style: each function adds to a Builder and a ShowS that others have begun.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (foldM)
import Data.ByteString.Builder (toLazyByteString)
import qualified Data.ByteString.Lazy as Lazy
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Truth

main :: IO ()
main = do
  [size] <- map read <$> getArgs
  let write total n = do
        first <- markIO Medium >> evaluate (header n mempty id)
        second <- markIO Heavy >> evaluate (uncurry (body n) first)
        (page, trace) <- markIO Light >> evaluate (uncurry (footer n) second)
        markIO Driver
        return $! total + fromIntegral (Lazy.length (toLazyByteString page)) + length (trace "")
  foldM write 0 [1 .. 1000 * size] >>= print
