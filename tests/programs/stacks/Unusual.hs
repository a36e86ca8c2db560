{-# LANGUAGE CPP, MagicHash, UnboxedTuples #-}
-- Stacks that are hard to sample: "unusual NAME SECONDS".
module Main (main) where

import Budget
import Control.Exception (evaluate)
import GHC.Exts
import GHC.IO (IO (..), unIO)
import System.Environment (getArgs, withArgs)
import Work

main :: IO ()
main = do
  name : rest <- getArgs
  withArgs rest $ case name of
    "halves" -> forSeconds halves
    "composed" -> forSeconds (evaluate . compose (take 10000 (cycle [bump, double])))
#if __GLASGOW_HASKELL__ >= 906
    "continuations" -> forSeconds (resumeOften 200)
#endif
    _ -> error ("no case " ++ name)

-- The same work twice: once under 30,000 frames that do not fold, and once under none.
halves :: Int -> IO Int
halves seed = evaluate (left 30000 seed) >>= \next -> evaluate (shallowLeaf (rounds seed) next)

rounds :: Int -> Int
rounds seed = 12000000 + seed `rem` 1009 * 1000

-- Which of the two comes next follows the bits of a square, so no run of frames repeats for long.
left, right :: Int -> Int -> Int
left 0 seed = deepLeaf (rounds seed) seed
left depth seed = case (if turns depth then left else right) (depth - 1) seed of { 0 -> 1; result -> result `rem` 1000003 }
right 0 seed = deepLeaf (rounds seed) seed
right depth seed = case (if turns depth then left else right) (depth - 1) seed of { 0 -> 2; result -> result `rem` 1000033 }
{-# NOINLINE left #-}
{-# NOINLINE right #-}

turns :: Int -> Bool
turns depth = odd (depth * depth `quot` 1021)

deepLeaf, shallowLeaf :: Int -> Int -> Int
deepLeaf 0 acc = acc
deepLeaf n acc = deepLeaf (n - 1) $! (acc * 31 + n) `rem` 1000003
shallowLeaf 0 acc = acc
shallowLeaf n acc = shallowLeaf (n - 1) $! (acc * 33 + n) `rem` 1000003
{-# NOINLINE deepLeaf #-}
{-# NOINLINE shallowLeaf #-}

bump, double :: Int -> Int
bump value = value + 1
double value = 2 * value `rem` 1000003
{-# NOINLINE bump #-}
{-# NOINLINE double #-}

compose :: [Int -> Int] -> Int -> Int
compose steps = foldr (.) id steps
{-# NOINLINE compose #-}

#if __GLASGOW_HASKELL__ >= 906
-- Captures and resumes a continuation of many frames, again and again.
resumeOften :: Int -> Int -> IO Int
resumeOften times seed = IO $ \s -> case newPromptTag# s of
  (# s', tag #) ->
    let yields 0 = return seed
        yields n = IO (control0# tag (\resume -> unIO (evaluate (compose (replicate 300 double) n) >> IO (prompt# tag (resume (unIO (return ()))))))) >> yields (n - 1 :: Int)
     in prompt# tag (unIO (under (300 + seed `rem` 400) (yields times))) s'
{-# NOINLINE resumeOften #-}

under :: Int -> IO Int -> IO Int
under 0 action = action
under depth action = under (depth - 1) action >>= \result -> return $! (result + depth) `rem` 1000003
{-# NOINLINE under #-}
#endif
