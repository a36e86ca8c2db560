module Light (batches) where

import Control.Monad (forever, replicateM)
import Pipes
import qualified Pipes.Prelude as Pipes

batches :: Monad m => Int -> Pipe Int Int m ()
batches size = Pipes.mapFoldable (replicate size) >-> forever (replicateM size await >>= yield . sum)
{-# NOINLINE batches #-}
