-- Runs Shop: till SECONDS [returns | interest].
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
    ["interest"] -> settle (accrue (10000 + seed `rem` 100) seed)
    _ -> seed + refund (20 + seed `rem` 20) + sum (restock (20 + seed `rem` 20))
