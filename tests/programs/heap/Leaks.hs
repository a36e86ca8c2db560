{-# LANGUAGE BangPatterns #-}

-- Six space leaks, and two at once, chosen by the first argument. Each takes the given number of
-- rounds, a hundredth of a second apart, then prints "ready" and keeps what it has leaked.
module Main (main, remember, tally, keepHeader, squares, attend, serve) where

import Control.Concurrent
import Control.Monad
import qualified Data.ByteString as B
import Data.IORef
import qualified Data.Map as M
import System.Environment
import System.IO

data Visits = Visits {byUser :: IORef (M.Map Int Int), site :: String}

data Totals = Totals Int Int

data Request = Request {number :: !Int, header :: B.ByteString}

-- The map's values are never evaluated, so each is a chain of additions.
remember :: Visits -> Int -> IO ()
remember visits n = modifyIORef' (byUser visits) (M.alter (\old -> Just (maybe 0 (+ n) old)) (n `mod` 500))
{-# NOINLINE remember #-}

-- The record is evaluated, but its fields are not.
tally :: Totals -> Int -> Totals
tally (Totals count total) n = Totals (count + 1) (total + n)
{-# NOINLINE tally #-}

-- Sixteen bytes keep the whole buffer.
keepHeader :: Int -> Request
keepHeader n = let !kept = B.take 16 (B.replicate 50000 (fromIntegral n)) in Request n kept
{-# NOINLINE keepHeader #-}

keepHeaders :: [Request] -> [Int] -> IO [Request]
keepHeaders = foldM (\rest i -> let !r = keepHeader i in pure (r : rest))

squares :: [Integer]
squares = [n * n | n <- [1 ..]]
{-# NOINLINE squares #-}

-- Nobody ever answers.
attend :: MVar () -> Int -> IO ()
attend answer n = takeMVar answer >> print n
{-# NOINLINE attend #-}

-- Something remains to be done after the call of itself, so each leaves a frame on the stack.
serve :: Int -> IO Int
serve 0 = 0 <$ rounds 0 () (\_ _ -> pure ()) pure
serve n = (+ n) <$!> serve (n - 1)
{-# NOINLINE serve #-}

rounds :: Int -> a -> (a -> Int -> IO a) -> (a -> IO ()) -> IO ()
rounds count start step use = do
  end <- foldM (\ !state n -> threadDelay 10000 >> step state n) start [1 .. count]
  end `seq` putStrLn "ready" >> hFlush stdout
  threadDelay 1000000000
  use end
{-# NOINLINE rounds #-}

main :: IO ()
main = do
  [leak, countText] <- getArgs
  let count = read countText
  case leak of
    "map" -> do
      visits <- (`Visits` leak) <$> newIORef M.empty
      rounds count visits (\v n -> v <$ forM_ [1 .. 5000] (remember v . (+ n))) (\v -> readIORef (byUser v) >>= print . (,) (site v))
    "accumulator" ->
      rounds count (Totals 0 0) (\t n -> pure $! foldl tally t [n .. n + 4999]) (\(Totals a b) -> print (a, b))
    "slices" ->
      rounds count [] (\kept n -> keepHeaders kept [n .. n + 9]) (mapM_ (\r -> print (number r, header r)))
    "both" -> do
      visits <- (`Visits` leak) <$> newIORef M.empty
      let step kept n = forM_ [1 .. 2000] (remember visits . (+ n)) >> keepHeaders kept [n .. n + 2]
      rounds count [] step (\kept -> mapM_ (print . header) kept >> readIORef (byUser visits) >>= print)
    "caf" ->
      rounds count 0 (\_ n -> pure $! sum (take (5000 * n) squares)) (\n -> print (squares !! fromInteger n))
    "recursion" -> serve (10000 * count) >>= print
    _ -> do
      answer <- newEmptyMVar
      rounds count () (\_ n -> replicateM_ 200 (forkIO (attend answer n))) (\_ -> putMVar answer ())
