-- A server with a catalogue of a fixed size, a cache that it empties now and then, and a leak: the
-- totals in its map of baskets are never evaluated. It serves for as many ticks as its argument says.
module Main (main, Item (..), Receipt (..), addToBasket) where

import Control.Concurrent (threadDelay)
import Control.Monad (forM_, when)
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import qualified Data.Map as Map
import Debug.Trace (traceMarkerIO)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)

data Item = Item {price :: !Int, stock :: !Int}

data Receipt = Receipt !Int !Int !Int !Int

addToBasket :: Int -> Item -> Map.Map Int Int -> Map.Map Int Int
addToBasket customer item = Map.alter (\total -> Just (maybe 0 (+ price item) total)) customer
{-# NOINLINE addToBasket #-}

main :: IO ()
main = do
  [ticks] <- map read <$> getArgs
  catalogue <- newIORef $! IntMap.fromList [(number, Item number 1) | number <- [0 .. 29999]]
  baskets <- newIORef Map.empty
  cache <- newIORef []
  forM_ [1 .. ticks :: Int] $ \tick -> do
    items <- readIORef catalogue
    forM_ [tick * 1000 .. tick * 1000 + 999] $ \request -> do
      item <- pure $! items IntMap.! (request `mod` 30000)
      modifyIORef' baskets (addToBasket (request `mod` 5000) item)
      when (even request) $ do
        receipt <- pure $! Receipt request tick (price item) (stock item)
        modifyIORef' cache (receipt :)
    when (tick `mod` 150 == 0) $ traceMarkerIO "cache emptied" >> writeIORef cache []
    when (tick == 140) $ putStrLn "ready" >> hFlush stdout
    threadDelay 10000
  readIORef cache >>= print . length
  readIORef baskets >>= print . sum
