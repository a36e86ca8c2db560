-- Adds up a sample of the balances for the auditors.
module Light (reconcile) where

import Common

reconcile :: (Accounts m, Audit m) => Int -> m ()
reconcile count = do
  balances <- traverse (\i -> balance (i * 5 `mod` 64)) [1 .. count]
  record (sum balances)
{-# NOINLINE reconcile #-}
