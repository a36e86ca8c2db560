-- A control in direct style: plain loops that hold rules and callbacks made by other functions.
-- The argument is the length of the run, in about tenths of a second.
module Main (main) where

import Control.Monad (forM_)
import Data.IORef
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Truth

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  ledger <- newIORef 0
  forM_ [1 .. count * 200] $ \r -> do
    let size = 5 + r * 7 `mod` 11
    markIO Light
    rule <- makeRule r (size * 460)
    markIO Medium
    callbacks <- subscribe ledger rule r (size * 150)
    markIO Heavy
    total <- invoice rule callbacks r (size * 2200)
    markIO Driver
    modifyIORef' ledger (+ total)
  readIORef ledger >>= print
