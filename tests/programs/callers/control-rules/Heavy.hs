{-# LANGUAGE BangPatterns #-}

module Heavy (discount) where

import Common

discount :: Int -> Rule -> IO Rule
discount seed = go (24 :: Int)
  where
    go 0 rule = return rule
    go left rule =
      let !amount = churn (seed + left) 40
       in go (left - 1) (\price count -> rule (price - amount) count)
{-# NOINLINE discount #-}
