-- Piles up thunks, evaluates them, and then works on with next to nothing alive.
module Main (main, remember) where

import Control.Concurrent (threadDelay)
import Control.Monad
import Data.IORef
import qualified Data.Map as M
import System.Mem (performMinorGC)

remember :: IORef (M.Map Int Int) -> Int -> IO ()
remember totals n = modifyIORef' totals (M.alter (\old -> Just (maybe 0 (+ n) old)) (n `mod` 500))
{-# NOINLINE remember #-}

main :: IO ()
main = do
  totals <- newIORef M.empty
  let rest = threadDelay 25000 >> performMinorGC
  forM_ [1 .. 12] $ \n -> forM_ [1 .. 20000] (remember totals . (+ n)) >> rest
  readIORef totals >>= print . sum
  replicateM_ 8 (forM_ [1 .. 20] (remember totals) >> rest)
