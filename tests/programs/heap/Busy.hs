-- Keeps changing a heap of a few megabytes from several threads, through thunks, variables and
-- transactions. Prints a sum for each round, which depends on nothing but the round's number.
module Main (main) where

import Control.Concurrent
import Control.Monad
import qualified Data.ByteString.Char8 as B
import Data.IORef
import Data.List (foldl')
import qualified Data.Map as M
import GHC.Conc
import System.IO

data Entry = Entry {weight :: Int, title :: B.ByteString, parts :: [Integer]}

entry :: Int -> Entry
entry n = Entry (n * 7 `mod` 1001) (B.pack (show n)) [2 ^ (n `mod` 90), toInteger n]

worker :: Int -> TVar Int -> MVar Int -> IO ()
worker seed total results = do
  entries <- newIORef (M.fromList [(k, entry (k + seed)) | k <- [0 .. 19999]])
  counters <- mapM newIORef [1 .. 2000 :: Int]
  forM_ [1 ..] $ \n -> do
    forM_ [1 .. 20] $ \i -> modifyIORef' entries (M.insert ((n * 31 + i * 977) `mod` 20000) (entry (n + i)))
    mapM_ (`modifyIORef'` (+ n)) (take 5 (drop (n * 5 `mod` 2000) counters))
    some <- take 3000 . M.elems . snd . M.split (n * 131 `mod` 20000) <$> readIORef entries
    counted <- sum <$> mapM readIORef counters
    let score e = weight e + B.length (title e) + fromInteger (sum (map (* 3) (parts e)) `mod` 1009)
    atomically (readTVar total >>= (writeTVar total $!) . (+ n))
    putMVar results $! foldl' (+) counted (map score some)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  total <- newTVarIO 0
  boxes <- forM [1 .. 3] $ \seed -> do
    results <- newEmptyMVar
    results <$ forkIO (worker seed total results)
  forM_ [1 :: Int ..] $ \n -> do
    sums <- replicateM 20 (mapM takeMVar boxes)
    putStrLn (unwords ["ready", show n, show (sum (concat sums))])
