{-# LANGUAGE BangPatterns #-}

module Heavy (body) where

import Common
import Data.ByteString.Builder

body :: Int -> Builder -> ShowS -> (Builder, ShowS)
body seed = go (30 :: Int)
  where
    go 0 page trace = (page, trace)
    go left page trace =
      let !value = checksum (seed + left)
       in go (left - 1) (page <> intDec value <> char7 ' ') (trace . shows value)
{-# NOINLINE body #-}
