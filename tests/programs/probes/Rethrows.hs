-- Each exception is thrown a hundred times, and passed on by a handler of another kind.
module Main (main) where

import Control.Exception
import Control.Monad
import Data.IORef

data Typed = Typed deriving Show
data Untyped = Untyped deriving Show
data Cleaned = Cleaned deriving Show
data Passed = Passed deriving Show
instance Exception Typed
instance Exception Untyped
instance Exception Cleaned
instance Exception Passed

swallow :: IO () -> IO ()
swallow action = action `catch` \(SomeException _) -> pure ()
{-# NOINLINE swallow #-}

main :: IO ()
main = do
  count <- newIORef (0 :: Int)
  let work = atomicModifyIORef' count (\n -> (n + 1, ()))
  replicateM_ 100 . mapM_ swallow $
    [ (work >> throwIO Typed) `catch` \e -> work >> throwIO (e :: Typed)
    , (work >> throwIO Untyped) `catch` \e -> work >> throwIO (e :: SomeException)
    , (work >> throwIO Cleaned) `finally` work
    , (work >> throwIO Passed) `catch` \Typed -> work
    ]
