{-# LANGUAGE BangPatterns #-}

module Light (footer) where

import Common
import Data.ByteString.Builder

footer :: Int -> Builder -> ShowS -> (Builder, ShowS)
footer seed = go (5 :: Int)
  where
    go 0 page trace = (page, trace)
    go left page trace =
      let !value = checksum (seed + left)
       in go (left - 1) (page <> intDec value <> char7 ' ') (trace . shows value)
{-# NOINLINE footer #-}
