-- A parsec grammar over a transformer stack. Its rules wait in continuations, and not on the stack.
module Main (main) where

import Common
import Control.Monad (forM)
import Control.Monad.Except (runExceptT)
import Control.Monad.State.Strict (evalStateT)
import Data.List (intercalate)
import Heavy
import Light
import Medium
import System.Environment (getArgs)
import Text.Parsec
import Truth

entries :: Monad m => Int -> Int -> Parser m Int
entries 0 found = return found
entries left found = do
  a <- mark Heavy left >> tag
  b <- mark Medium left >> quoted
  c <- mark Light left >> total
  mark Driver left
  entries (left - 1) $! found + a + b + c

entry :: Int -> String
entry n =
  concat
    [ "<item " ++ concat (take (size 20) (cycle ["colour=dark-red ", "width=1024 "])) ++ ">",
      show (take (size 200) (cycle "a \"quoted\" remark, ")),
      "(" ++ intercalate " + " (replicate (size 8) "2718") ++ ")"
    ]
  where
    size mean = mean `div` 2 + n * 7919 `mod` (mean + 1)

main :: IO ()
main = do
  [units] <- map read <$> getArgs
  let input = concatMap entry [1 .. 100]
  results <- forM [1 .. 8 * units] $ \n ->
    evalStateT (runExceptT (runParserT (entries 100 n) () "" input)) ()
  print (sum [found | Right (Right found) <- results :: [Either () (Either ParseError Int)]])
