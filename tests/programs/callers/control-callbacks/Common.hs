-- Orders, and the validation rules and callbacks that apply to them.
module Common where

import Data.IntMap.Strict (IntMap)

data Order = Order {customer :: !Int, quantity :: !Int, cost :: !Int}

type Rule = Order -> Bool
type Callbacks = IntMap (Int -> IO ())

order :: Int -> Order
order n = Order (n * 7919 `mod` 1009) (1 + n `mod` 17) (n * 613 `mod` 5003)

both :: Rule -> Rule -> Rule
both first second o = first o && second o

within :: (Order -> Int) -> Int -> Int -> Rule
within field low high o = field o >= low && field o <= high
