module Common (checksum) where

import Data.List (foldl', sortOn)

-- Calls unknown functions, as ordinary library code does.
checksum :: Int -> Int
checksum seed = foldl' (\a x -> (a * 31 + x) `rem` 9973) 0 (sortOn (`rem` 11) [seed .. seed + 20])
{-# NOINLINE checksum #-}
