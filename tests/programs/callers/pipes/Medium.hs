module Medium (peaks) where

import Pipes
import qualified Pipes.Prelude as Pipes

peaks :: Monad m => Int -> Pipe Int Int m ()
peaks count = for cat spread >-> Pipes.scan (\a x -> (a + x) `rem` 1009) 0 id >-> Pipes.filter (< 5)
  where
    spread x = each (take count (iterate (+ 3) x))
{-# NOINLINE peaks #-}
