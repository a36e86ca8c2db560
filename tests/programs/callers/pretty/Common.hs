-- A small syntax tree to print.
module Common (Term (..), term) where

data Term = Name Int | Call Int [Term]

term :: Int -> Int -> Term
term 0 seed = Name seed
term depth seed = Call seed [term (depth - 1) (seed * 3 + i) | i <- [0 .. 1 + seed `rem` 2]]
