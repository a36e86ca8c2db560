-- Type-checks expressions with the compiler's own library, which makes a binary of over 100 MB.
module Main (main) where

import Control.Monad (forM_)
import Data.List (intercalate)
import GHC
import System.Environment (getArgs)

main :: IO ()
main = do
  [rounds, libraries] <- getArgs
  runGhc (Just libraries) $ do
    _ <- setSessionDynFlags =<< getSessionDynFlags
    setContext [IIDecl (simpleImportDecl (mkModuleName "Prelude"))]
    forM_ [1 .. read rounds :: Int] $ \seed ->
      exprType TM_Inst ("\\x -> [" ++ intercalate "," (map element [seed .. seed + 40]) ++ "]")
  where
    element number = "let f y = fmap (show . (+ " ++ show number ++ ")) (zipWith max y [1 ..]) in f x"
