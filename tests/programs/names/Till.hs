-- Runs Shop: till SECONDS, or till SECONDS returns.
module Main (main) where

import Budget (forSeconds)
import Control.Exception (evaluate)
import Shop
import System.Environment (getArgs, withArgs)

-- Rounds differ in length, or on some machine they would fall into step with the sampling timer.
main :: IO ()
main = do
  seconds : mode <- getArgs
  withArgs [seconds] . forSeconds $ \seed -> evaluate $ case mode of
    [] -> seed + checkout (1000 + seed `rem` 4000)
    _ -> seed + refund (20 + seed `rem` 20) + sum (restock (20 + seed `rem` 20))
