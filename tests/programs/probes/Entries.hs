-- Calls functions known numbers of times.
{-# LANGUAGE BangPatterns #-}
module Main (main, visit, relay, descend, countDown, often, seldom, askParent, churn, mix, hot) where

import Control.Exception
import Control.Monad
import Data.List (sort)
import Debug.Trace
import Foreign.C
import System.CPUTime
import System.Environment
import System.IO
import System.Mem

foreign import ccall unsafe "getppid" parentId :: IO CInt

-- It allocates enough for its heap check to fail every few calls.
{-# NOINLINE visit #-}
visit :: Int -> [Int]
visit n = [n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, n + 8, n + 9]

-- Its call is a tail call, so it has no frame.
{-# NOINLINE relay #-}
relay :: Int -> [Int]
relay n = visit (n * 2)

-- Deep enough for its stack check to fail.
{-# NOINLINE descend #-}
descend :: Int -> Int
descend n = if n == 0 then 0 else 1 + descend (n - 1) `rem` 7

-- Calls itself last, which is a jump.
{-# NOINLINE countDown #-}
countDown :: Int -> Int -> Int
countDown 0 !total = total
countDown n !total = countDown (n - 1) (total + n)

{-# NOINLINE often #-}
{-# NOINLINE seldom #-}
{-# NOINLINE askParent #-}
often, seldom, askParent :: Int -> IO ()
often n = case visit n of [] -> putStrLn "often"; _ -> pure ()
seldom n = case relay n of [] -> putStrLn "seldom"; _ -> pure ()
askParent n = parentId >>= \parent -> when (fromIntegral parent == negate n) (print n)

visitAll :: Int -> Int -> IO ()
visitAll from to = forM_ [from + 1 .. to] $ \n -> often n >> when (n `mod` 3 == 0) (seldom n)

{-# INLINE inlined #-}
inlined :: Int -> Int
inlined n = n + 1

-- About 100 ns of work.
{-# NOINLINE churn #-}
churn :: Int -> Int
churn seed = if seed < 0 then 0 else go (20 :: Int) seed
  where go 0 !value = value
        go n !value = go (n - 1) ((value * 31 + n) `rem` 1000003)

-- It has no branch, so the kernel must step through whichever instruction has the breakpoint.
{-# NOINLINE mix #-}
mix :: Int -> Int
mix value = value * 3 + 1

{-# NOINLINE hot #-}
hot :: Int -> Int -> Int -> Int
hot n end !value = if n == end then value else hot (n + 1) end (churn (mix value))

{-# NOINLINE fling #-}
fling :: Int -> IO ()
fling n = when (n > 0) (throwIO Overflow) `catch` \e -> when (e == Underflow) (print n)

-- Runs the steps in batches, and prints their seconds of CPU time and how many of those went on
-- interruptions: what batches took beyond the median, if they took twice as long. A whole run's
-- time varies with the machine's load by far more than a probe adds.
timed :: Int -> (Int -> Int -> IO a) -> IO ()
timed steps action = go 0 [] =<< getCPUTime
  where
    go :: Int -> [Double] -> Integer -> IO ()
    go from times start
      | from < steps = do
          _ <- action from (min steps (from + 1500))
          end <- getCPUTime
          let !time = fromIntegral (end - start) / 1e12
          go (from + 1500) (time : times) end
      | otherwise = do
          let median = sort times !! (length times `div` 2)
          putStrLn (show (sum times) ++ " " ++ show (sum [t - median | t <- times, t > 2 * median]))

main :: IO ()
main = getArgs >>= \arguments -> case arguments of
  ["hot", count] -> timed (read count) (\from to -> evaluate (hot from to 1))
  ["lists", count] -> timed (read count * 3 `div` 4) visitAll
  ["markers", count] -> timed (read count) (\from to -> replicateM_ (to - from) (traceEventIO "tick"))
  ["throws", count] -> timed (read count) (\from to -> mapM_ fling [from + 1 .. to])
  ["collections", count] -> timed (read count) (\from to -> replicateM_ (to - from) performMinorGC)
  ["forever"] -> putStrLn "ready" >> hFlush stdout >> forM_ [1 ..] (\n -> often n >> hFlush stdout)
  _ -> do
    let scale = length arguments + 1
    visitAll 0 3000
    forM_ [1 .. 250] askParent
    print (descend (499 * scale) + countDown (inlined 698 * scale) 0)
