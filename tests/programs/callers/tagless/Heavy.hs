-- Clears a batch of transfers, with a loan for any payer who is short.
module Heavy (clearTransfers) where

import Common
import Control.Monad (forM_)

clearTransfers :: (Accounts m, Audit m, Rules m) => Int -> m ()
clearTransfers count = forM_ [1 .. count] $ \i -> do
  let payer = i * 7 `mod` 64
      payee = (i * 11 + count) `mod` 64
      amount = 10 + i `mod` 90
  (withdraw payer amount >> deposit payee amount) `orElse` deposit payer 500
{-# NOINLINE clearTransfers #-}
