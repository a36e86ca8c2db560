{-# LANGUAGE CApiFFI #-}
-- Calls itself through C, by a foreign export, and spends its time in a method under that.
module Main (main) where

import Budget (forSeconds)
import Data.List (foldl')
import Foreign.C.Types

newtype Row = Row Int

instance Show Row where
  showsPrec _ (Row steps) rest = case foldl' (\total step -> (total * 31 + step) `rem` 1000003) 1 [1 .. steps] of
    0 -> rest
    _ -> '#' : rest
  {-# NOINLINE showsPrec #-}

measure :: CInt -> IO CInt
measure steps = return $! fromIntegral (length (shows (Row (fromIntegral steps)) ""))

foreign export ccall measure :: CInt -> IO CInt
foreign import capi safe "HsFFI.h measure" throughC :: CInt -> IO CInt

main :: IO ()
main = forSeconds $ \seed -> (+ seed) . fromIntegral <$> throughC (fromIntegral (100000 + seed `rem` 50000))
