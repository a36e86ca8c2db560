-- Throws known numbers of exceptions. With "fatal" it then dies of one, and with "stuck" of one
-- that the runtime throws. With "bound" only a thread of forkOS does, and with "storm" it dies after many.
{-# LANGUAGE FlexibleInstances #-}
module Main where

import Control.Concurrent
import Control.Exception
import Control.Monad
import GHC.Conc
import System.Environment
import System.IO
import System.Timeout

data Refused = Refused Int deriving Show
instance Exception Refused

data Broken = Broken Int | Fine deriving Show
instance Exception Broken

newtype Holding a = Holding a deriving Show
instance Exception (Holding Int)

data Aborted = Aborted deriving Show
instance Exception Aborted

data Escaped = Escaped deriving Show
instance Exception Escaped

-- The handler never evaluates the exception.
{-# NOINLINE ignoring #-}
ignoring :: IO a -> IO ()
ignoring action = void action `catch` \e -> const (pure ()) (e :: SomeException)

{-# NOINLINE checked #-}
checked :: Int -> Int
checked n = if n > 0 then error ("the secret is " ++ show n) else n

{-# NOINLINE broken #-}
broken :: Int -> Int
broken n = if n > 0 then throw (Broken (100 `div` n)) else n

{-# NOINLINE refuse #-}
refuse :: Int -> IO ()
refuse n = when (n > 0) (throwIO (Refused n))

{-# NOINLINE generic #-}
generic :: Exception e => e -> IO ()
generic = throwIO

{-# NOINLINE zero #-}
zero :: Int -> Int
zero n = n - n

-- Each of these keeps a frame on the stack, since it has more to do afterwards.
{-# NOINLINE viaError #-}
{-# NOINLINE viaThrow #-}
{-# NOINLINE viaThrowIO #-}
{-# NOINLINE viaBracket #-}
{-# NOINLINE viaDictionary #-}
{-# NOINLINE viaOpen #-}
{-# NOINLINE viaDivision #-}
{-# NOINLINE viaSTM #-}
{-# NOINLINE viaTimeout #-}
{-# NOINLINE viaThread #-}
{-# NOINLINE viaDeadlock #-}
{-# NOINLINE lastWords #-}
viaError, viaThrow, viaThrowIO, viaBracket, viaDictionary, viaOpen, viaDivision :: Int -> IO ()
viaSTM, viaTimeout, viaThread, viaDeadlock, lastWords :: Int -> IO ()
viaError n = ignoring (evaluate (checked n)) >> yield
viaThrow n = ignoring (evaluate (broken n)) >> yield
viaThrowIO n = ignoring (refuse n) >> yield
viaBracket n = ignoring (bracket_ yield yield (refuse n `catch` \Aborted -> pure ()) `finally` yield) >> yield
viaDictionary n = ignoring (generic (Holding n)) >> yield
viaOpen n = ignoring (openFile ("/nonexistent/" ++ show n) ReadMode) >> yield
viaDivision n = ignoring (evaluate (n `div` zero n)) >> yield
viaSTM n = ignoring (atomically (when (n > 0) (throwSTM Aborted))) >> yield
viaTimeout n = timeout 1000 (threadDelay (n * 10000000)) >> yield
viaThread n = do
  done <- newEmptyMVar
  _ <- forkIO (when (n > 0) (throwIO Escaped) `finally` putMVar done ())
  takeMVar done >> threadDelay 1000
viaDeadlock n = ignoring (newEmptyMVar >>= \never -> when (n > 0) (takeMVar never)) >> yield
lastWords n = (evaluate (checked n) >>= print) `finally` yield

main :: IO ()
main = do
  arguments <- getArgs
  forM_ [(viaError, 110), (viaThrow, 120), (viaThrowIO, 130), (viaBracket, 40), (viaDictionary, 50),
         (viaOpen, 60), (viaDivision, 70), (viaSTM, 30), (viaTimeout, 20), (viaThread, 5), (viaDeadlock, 1)] $
    \(action, count) -> forM_ [1 .. count] action
  case arguments of
    ["fatal"] -> lastWords 1
    ["stuck"] -> newEmptyMVar >>= takeMVar
    ["bound"] -> do
      done <- newEmptyMVar
      _ <- forkOS (throwIO Escaped `finally` putMVar done ())
      takeMVar done >> threadDelay 200000
    ["storm"] -> forM_ [1 .. 1000000] viaThrowIO >> lastWords 1
    _ -> pure ()
