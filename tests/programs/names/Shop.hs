-- Exports one function, which divides its time 60/30/10 among three that are not exported. Their
-- code differs only in what it refers to.
module Shop (Balance, accrue, checkout, refund, restock, settle) where

import Data.List (foldl')

-- Only 'checkout' reaches these three.
priceItems, addTaxes, applyCoupons :: Int -> Int
priceItems steps = case grind (steps * itemWeight) of
  0 -> 1
  result -> result + 3
{-# NOINLINE priceItems #-}
addTaxes steps = case grind (steps * taxWeight) of
  0 -> 1
  result -> result + 3
{-# NOINLINE addTaxes #-}
applyCoupons steps = case grind (steps * couponWeight) of
  0 -> 1
  result -> result + 3
{-# NOINLINE applyCoupons #-}

itemWeight, taxWeight, couponWeight :: Int
itemWeight = length "eleven"
{-# NOINLINE itemWeight #-}
taxWeight = length "two"
{-# NOINLINE taxWeight #-}
couponWeight = length "1"
{-# NOINLINE couponWeight #-}

grind :: Int -> Int
grind steps = foldl' (\total step -> (total * 31 + step) `rem` 1000003) 1 [1 .. steps]
{-# NOINLINE grind #-}

checkout :: Int -> Int
checkout steps = priceItems steps + addTaxes steps + applyCoupons steps
{-# NOINLINE checkout #-}

-- Two exported functions share this one. Its work is done in thunks that are nested in it.
ledger :: Int -> [Int]
ledger 0 = []
ledger count = foldl' (\total step -> (total * 37 + step) `rem` 999983) count [1 .. 500] : ledger (count - 1)
{-# NOINLINE ledger #-}

refund :: Int -> Int
refund count = sum (ledger count)
{-# NOINLINE refund #-}

-- Its own work is done in a closure that is nested in it.
restock :: Int -> [Int]
restock count = foldl' (\total step -> (total * 41 + step) `rem` 999979) count [1 .. 500 * count] : take 1 (ledger 1)
{-# NOINLINE restock #-}

data Balance = Balance Int

-- Builds a chain of thunks, each of which calls 'addInterest'. Only 'settle' forces it.
accrue :: Int -> Int -> Balance
accrue 0 amount = Balance amount
accrue days amount = accrue (days - 1) (addInterest amount)
{-# NOINLINE accrue #-}

addInterest :: Int -> Int
addInterest amount = foldl' (\total step -> (total * 43 + step) `rem` 999961) amount [1 .. 20]
{-# NOINLINE addInterest #-}

settle :: Balance -> Int
settle (Balance amount) = amount `rem` 1009
{-# NOINLINE settle #-}
