-- A price rule is a function of two arguments, and each new one wraps the one before.
module Common (Rule, churn) where

import qualified Data.IntMap.Strict as IntMap
import Data.List (foldl')

type Rule = Int -> Int -> Int

churn :: Int -> Int -> Int
churn seed count = sum (foldl' add IntMap.empty [1 .. count])
  where
    add counts i = IntMap.insertWith (+) ((seed + 7 * i) `rem` 32) i counts
{-# NOINLINE churn #-}
