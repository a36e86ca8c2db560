-- A control, in direct style: while one function loops, it holds a chain of closures that others
-- have made. They look just like continuations, but are data, so none is a caller.
module Main (main) where

import Control.Monad (foldM)
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Truth

main :: IO ()
main = do
  [size] <- map read <$> getArgs
  let price total n = do
        first <- markIO Medium >> surcharge n (*)
        second <- markIO Heavy >> discount n first
        third <- markIO Light >> rebate n second
        markIO Driver
        return $! total + third n 3
  foldM price 0 [1 .. 2000 * size] >>= print
