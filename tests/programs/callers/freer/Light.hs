module Light (refund) where

import Common

refund :: [Int] -> Eff Int
refund amounts = length <$> mapM credit amounts
{-# NOINLINE refund #-}
