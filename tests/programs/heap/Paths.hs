-- Data whose holders are known: two maps in two fields of a record, an article that two records
-- of one thread share, a draft that two under different roots share, and a compact region.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import qualified Data.IntMap.Strict as IntMap
import Foreign.StablePtr
import GHC.Compact
import System.IO

data Shop = Shop {name :: String, orders :: IntMap.IntMap Int, refunds :: IntMap.IntMap Int} deriving (Show)

data Article = Article [Int] deriving (Show)

data Draft = Draft [Int] deriving (Show)

data Cache a = Cache [a] deriving (Show)

data Session a = Session (Maybe a) deriving (Show)

data Entry = Entry !Int !Entry | Last

-- Evaluated through and through, and made where the compiler cannot take it apart.
whole :: Show a => a -> IO a
whole value = value <$ evaluate (length (show value))
{-# NOINLINE whole #-}

main :: IO ()
main = do
  size <- length <$> whole (replicate 1000 ())
  let table count = IntMap.fromList [(n, n) | n <- [1000 .. 999 + count * size]]
  shop <- whole (Shop "corner" (table 30) (table 10))
  article <- whole (Article [1000 .. 999 + 20 * size])
  draft <- whole (Draft [2000 .. 1999 + 20 * size])
  held <- (,,) <$> whole (Cache [article]) <*> whole (Session (Just article)) <*> whole (Session (Just draft)) >>= whole
  _ <- whole (Cache [draft]) >>= newStablePtr
  region <- compact (foldr Entry Last [1 .. 50 * size])
  putStrLn "ready" >> hFlush stdout
  threadDelay 1000000000
  _ <- whole shop >> whole held
  compactSize region >>= print
