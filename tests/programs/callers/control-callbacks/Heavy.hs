{-# LANGUAGE BangPatterns #-}

-- Totals a run of orders. Now and then it checks one by the rule and reports to a callback.
module Heavy (invoice) where

import Common
import Control.Monad (when)
import qualified Data.IntMap.Strict as IntMap

invoice :: Rule -> Callbacks -> Int -> Int -> IO Int
invoice valid callbacks start count = go start 0
  where
    go n !total
      | n > start + count = return total
      | otherwise = do
          let o = order n
          when (n `mod` 256 == 0 && valid o) $
            mapM_ ($ total) (IntMap.lookup (customer o `mod` 8) callbacks)
          go (n + 1) ((total + cost o * quantity o + customer o) `mod` 999983)
{-# NOINLINE invoice #-}
