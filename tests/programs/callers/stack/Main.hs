{-# LANGUAGE BangPatterns #-}

-- ReaderT over StateT over ExceptT, with functions that are polymorphic in their monad.
module Main (main) where

import Common
import Control.Monad (forM_)
import Control.Monad.Except (runExceptT)
import Control.Monad.Reader (runReaderT)
import Control.Monad.State.Strict (execStateT)
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Truth

main :: IO ()
main = do
  [size] <- map read <$> getArgs
  let days = forM_ [1 .. 1000 * size] $ \day -> do
        let some mean = [1 .. mean `div` 2 + day * 7919 `mod` (mean + 1)]
        !_ <- mark Heavy day >> receive (some 120)
        !_ <- mark Medium day >> recount (some 80)
        !_ <- mark Light day >> dispatch (some 25)
        mark Driver day
  runExceptT (execStateT (runReaderT days 1000000) (Stock 0 0)) >>= either putStrLn (print . units)
