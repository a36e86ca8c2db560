{-# LANGUAGE BangPatterns #-}

module Medium (surcharge) where

import Common

surcharge :: Int -> Rule -> IO Rule
surcharge seed = go (12 :: Int)
  where
    go 0 rule = return rule
    go left rule =
      let !amount = churn (seed + left) 40
       in go (left - 1) (\price count -> rule (price + amount) count)
{-# NOINLINE surcharge #-}
