-- Derives limits from past orders, and makes the validation rule that enforces them.
module Light (makeRule) where

import Common
import Data.List (foldl')

makeRule :: Int -> Int -> IO Rule
makeRule start count = do
  let dearest = foldl' (\most n -> max most (cost (order n))) 0 [start .. start + count]
      banned = [dearest `mod` 1009, start `mod` 1009]
      rules = [within cost 1 (dearest - 50), within quantity 1 (10 + start `mod` 7), (`notElem` banned) . customer]
  dearest `seq` return (foldr1 both rules)
{-# NOINLINE makeRule #-}
