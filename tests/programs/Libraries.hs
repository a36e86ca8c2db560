-- Spends its time in libraries that come with GHC: Cabal, parsec, pretty, text and containers.
module Main (main) where

import Budget (forSeconds)
import Control.Exception (evaluate)
import qualified Data.ByteString.Char8 as Bytes
import qualified Data.Map.Strict as Map
import qualified Data.Text as Text
import Distribution.PackageDescription.Parsec (parseGenericPackageDescriptionMaybe)
import Distribution.PackageDescription.PrettyPrint (showGenericPackageDescription)

description :: Int -> String
description seed = unlines $ ["cabal-version: 2.2", "name: sample", "version: 1." ++ show seed] ++ concat
  [ [ "executable tool" ++ show number
    , "  main-is: Tool.hs"
    , "  build-depends: base >= 4." ++ show number ++ " && < 5, containers ^>= 0.6"
    , "  if os(linux)"
    , "    ghc-options: -O2" ]
  | number <- [1 .. 60 :: Int] ]

countWords :: String -> Int
countWords text = Map.size (Map.fromListWith (+) [(Text.toUpper word, 1 :: Int) | word <- Text.words (Text.pack text)])

main :: IO ()
main = forSeconds $ \seed -> case parseGenericPackageDescriptionMaybe (Bytes.pack (description seed)) of
  Nothing -> fail "the description does not parse"
  Just package -> evaluate (seed + countWords (showGenericPackageDescription package) `rem` 7)
