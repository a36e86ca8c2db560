{-# LANGUAGE BangPatterns #-}

module Light (rebate) where

import Common

rebate :: Int -> Rule -> IO Rule
rebate seed = go (4 :: Int)
  where
    go 0 rule = return rule
    go left rule =
      let !amount = churn (seed + left) 40
       in go (left - 1) (\price count -> rule (price `max` amount) count)
{-# NOINLINE rebate #-}
