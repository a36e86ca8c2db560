{-# LANGUAGE BangPatterns, ScopedTypeVariables #-}
-- The program of docs/recipes.md, with one fault for each recipe. Every function is exported.
module Main where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Data.List (nub)
import qualified Data.Map as Map
import Debug.Trace (traceEventIO)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)

-- Slow: nub is quadratic.
countCustomers :: [String] -> Int
countCustomers orders = let count = length (nub orders) in count `seq` count + 1
{-# NOINLINE countCustomers #-}

formatInvoice :: Int -> Int
formatInvoice order = length (concatMap show [order .. order + 300])
{-# NOINLINE formatInvoice #-}

invoices :: Int -> IO ()
invoices orders = do
  customers <- evaluate (countCustomers (map show [1 .. orders]))
  pages <- evaluate (sum (map formatInvoice [1 .. orders]))
  print (customers, pages)

-- Leaks: the counts are never evaluated.
recordView :: IORef (Map.Map Int Int) -> Int -> IO ()
recordView views item = modifyIORef' views (Map.adjust (\count -> count + item) (item `rem` 8))
{-# NOINLINE recordView #-}

data Price = Price !Int !Int

listPrices :: Int -> [Price]
listPrices day = [price | item <- [1 .. 400000], let !price = Price item day]
{-# NOINLINE listPrices #-}

-- Keeps the collector busy: the list is walked twice, so all of it stays alive meanwhile.
meanPrice :: [Price] -> Int
meanPrice prices = sum [cents | Price _ cents <- prices] `div` length prices
{-# NOINLINE meanPrice #-}

-- Throws: one quantity in fifty is no number.
parseQuantity :: Int -> IO Int
parseQuantity request = do
  quantity <- evaluate (read (if request `rem` 50 == 0 then "two" else show request))
  pure $! quantity + 1
{-# NOINLINE parseQuantity #-}

askBank :: IO ()
askBank = threadDelay 8000 >> void (evaluate (formatInvoice 1))
{-# NOINLINE askBank #-}

-- Queues: the stock stays locked while the bank answers.
checkOut :: MVar Int -> IO ()
checkOut stock = do
  left <- modifyMVar stock (\count -> askBank >> pure (count - 1, count))
  void (evaluate (formatInvoice left))
{-# NOINLINE checkOut #-}

inSpan :: String -> IO a -> IO a
inSpan label = bracket_ (traceEventIO ("START " ++ label)) (traceEventIO ("STOP " ++ label))

serve :: IO ()
serve = do
  views <- newIORef (Map.fromList [(item, 0) | item <- [0 .. 7]])
  stock <- newMVar 1000000
  replicateM_ 8 (forkIO (forever (inSpan "/checkout" (checkOut stock) >> threadDelay 1000)))
  putStrLn "ready" >> hFlush stdout
  forM_ [1 ..] $ \request -> do
    inSpan "/browse" (mapM_ (recordView views) [request .. request + 1000])
    void (parseQuantity request) `catch` \(_ :: ErrorCall) -> pure ()
    threadDelay 5000
  readIORef views >>= print

-- Hangs: the two take the same locks in opposite orders.
pay, refund :: MVar Int -> MVar Int -> IO ()
pay shop customer = withMVar customer (\_ -> threadDelay 20000 >> withMVar shop print) >> putStrLn "paid"
{-# NOINLINE pay #-}
refund shop customer = withMVar shop (\_ -> threadDelay 20000 >> withMVar customer print) >> putStrLn "refunded"
{-# NOINLINE refund #-}

settle :: IO ()
settle = do
  shop <- newMVar 0
  customer <- newMVar 0
  threads <- mapM (\transfer -> forkIO (transfer shop customer)) [pay, refund]
  threadDelay 200000 >> putStrLn "ready" >> hFlush stdout
  threadDelay 1000000000
  mapM_ killThread threads

main :: IO ()
main = getArgs >>= \arguments -> case arguments of
  ["invoices", orders] -> invoices (read orders)
  ["prices", days] -> print (sum (map (meanPrice . listPrices) [1 .. read days]))
  ["serve"] -> serve
  ["settle"] -> settle
  _ -> error "usage: shop invoices ORDERS | prices DAYS | serve | settle"
