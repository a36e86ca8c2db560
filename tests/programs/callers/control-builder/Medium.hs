{-# LANGUAGE BangPatterns #-}

module Medium (header) where

import Common
import Data.ByteString.Builder

header :: Int -> Builder -> ShowS -> (Builder, ShowS)
header seed = go (15 :: Int)
  where
    go 0 page trace = (page, trace)
    go left page trace =
      let !value = checksum (seed + left)
       in go (left - 1) (page <> intDec value <> char7 ' ') (trace . shows value)
{-# NOINLINE header #-}
