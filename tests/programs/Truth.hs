{-# LANGUAGE CPP #-}
{-# OPTIONS_GHC -fno-full-laziness -fno-cse #-}

-- Lets a program say which of its functions is at work, in a way that each sample records: as the
-- id of the running thread. Only the driver marks, so that the functions themselves have no frame
-- or closure that they would not have had anyway. Build with truth.c.
module Truth (Part (..), mark, markIO) where

import System.IO.Unsafe (unsafeDupablePerformIO)

data Part = Driver | Heavy | Medium | Light deriving (Enum)

foreign import ccall unsafe "set_thread_id" setThreadId :: Int -> IO ()

markIO :: Part -> IO ()
markIO part = setThreadId (100 + fromEnum part)

-- Marks when the monad gets this far. The number, which should differ from round to round, keeps
-- the mark from being evaluated once and shared.
mark :: Monad m => Part -> Int -> m ()
mark part salt =
  return salt >>= \n -> case unsafeDupablePerformIO (n `seq` markIO part) of () -> return ()
#ifdef SPECIALISED
{-# INLINABLE mark #-}
#else
{-# NOINLINE mark #-}
#endif
