-- Traversals with the lens library, in a state monad. The argument is the length of the run, in
-- about tenths of a second.
module Main (main) where

import Common
import Control.Monad (forM_)
import Control.Monad.State.Strict
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Truth

main :: IO ()
main = do
  [count] <- map read <$> getArgs
  world <- flip execStateT newWorld $ forM_ [1 .. count * 140] $ \r -> do
    let size = 1 + r * 7 `mod` 5
    run Heavy (march (size * 10))
    run Medium (heal (size * 9))
    run Light (collect (size * 10))
    liftIO (markIO Driver)
  print (_score world)

run :: Part -> Game () -> Game ()
run part action = do
  liftIO (markIO part)
  action
  get >>= (put $!)
