module Light (newHandler) where

import Data.IORef (modifyIORef', newIORef)

newHandler :: Int -> IO (Int -> IO Int)
newHandler order = do
  failures <- newIORef (0 :: Int)
  return (\code -> modifyIORef' failures (+ 1) >> print (order, code) >> return code)
{-# NOINLINE newHandler #-}
