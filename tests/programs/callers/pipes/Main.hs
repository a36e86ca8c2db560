-- Three stages of a streaming pipeline. While one runs, the others are suspended, and no callers.
module Main (main) where

import Control.Monad (forever)
import Heavy
import Light
import Medium
import Pipes
import qualified Pipes.Prelude as Pipes
import System.Environment (getArgs)
import Truth

-- Stands between two stages, and marks whichever of them runs next.
joint :: Part -> Part -> Pipe a a IO ()
joint upstream downstream = forever $ do
  lift (markIO upstream)
  x <- await
  lift (markIO downstream)
  yield x

main :: IO ()
main = do
  [size] <- map read <$> getArgs
  total <-
    Pipes.sum $
      each [1 .. 2000 * size] >-> joint Driver Heavy >-> windows 600 >-> joint Heavy Medium
        >-> peaks 200 >-> joint Medium Light >-> batches 60 >-> joint Light Driver
  print total
