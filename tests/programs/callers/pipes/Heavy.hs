module Heavy (windows) where

import Control.Monad (forever)
import Pipes
import qualified Pipes.Prelude as Pipes

-- For each reading, the sum of a filtered stretch of those after it.
windows :: Monad m => Int -> Pipe Int Int m ()
windows width = forever $ do
  reading <- await
  total <- Pipes.sum (each [reading .. reading + width] >-> Pipes.map (* 7) >-> Pipes.filter odd)
  yield $! total `rem` 9973
{-# NOINLINE windows #-}
