-- A control, in direct style: a function holds an error handler that another has made and returned.
-- It would end in a tail call of that, as if it were a continuation, but the maker is no caller.
module Main (main) where

import Control.Monad (forM_)
import Heavy
import Light
import System.Environment (getArgs)
import Truth

main :: IO ()
main = do
  [size] <- map read <$> getArgs
  let numbers = [size .. size + 5000]
  forM_ [1 .. 2000 * size] $ \order -> do
    handler <- markIO Light >> newHandler order
    markIO Heavy
    _ <- validate handler order
    _ <- sumOrFail handler numbers
    markIO Driver
