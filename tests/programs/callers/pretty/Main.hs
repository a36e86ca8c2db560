-- Three pretty-printers, whose documents are lazy data with functions in them.
module Main (main) where

import Common
import Control.Exception (evaluate)
import Control.Monad (foldM)
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Truth

main :: IO ()
main = do
  [size] <- map read <$> getArgs
  let printAll total n = do
        a <- markIO Heavy >> evaluate (source (term 5 n))
        b <- markIO Medium >> evaluate (outline (term 5 (n + 1)))
        c <- markIO Light >> evaluate (lisp (term 4 (n + 2)))
        markIO Driver
        return $! total + a + b + c
  foldM printAll 0 [1 .. 400 * size] >>= print
