-- Pays interest on small balances and charges for large ones.
module Medium (payInterest) where

import Common

payInterest :: (Accounts m, Audit m, Rules m) => Int -> m ()
payInterest 0 = return ()
payInterest n = do
  let account = n `mod` 64
  held <- balance account
  if held > 2000 then withdraw account (held `div` 4) else deposit account (held `div` 100)
  payInterest (n - 1)
{-# NOINLINE payInterest #-}
