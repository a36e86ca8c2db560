-- (1 + 2 + 3)
module Light (total) where

import Common
import Text.Parsec

total :: Monad m => Parser m Int
total = do
  terms <- between (token' '(') (token' ')') (integer `sepBy1` token' '+')
  return $! sum terms
{-# NOINLINE total #-}
