{-# LANGUAGE CPP, ExistentialQuantification, MagicHash, UnboxedTuples #-}

-- A heap with every kind of closure and every kind of root. Once it is built the program makes the
-- file "built", and collects garbage for ever, so that +RTS -hT keeps taking censuses.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.Array
import qualified Data.ByteString as B
import qualified Data.ByteString.Short as S
import Data.IORef
import qualified Data.Map as M
import Foreign hiding (void)
import Foreign.C
import GHC.Compact
import GHC.Conc
import GHC.Exts
import GHC.IO (IO (..))
import System.Environment
import System.IO.Unsafe
import System.Mem
import System.Mem.Weak

-- A Handle would leave a finalizer, whose thread could start just as the census is compared.
foreign import ccall unsafe "creat" createFile :: CString -> CUInt -> IO CInt

data Tree = Leaf | Node Tree !Int Double Tree

data Stable = Stable Int

data WeakValue = WeakValue Int

data Kept = forall a. Kept a

grow :: Int -> Tree
grow n | n <= 0 = Leaf
grow n = let l = grow (n - 1); r = grow (n - 1 - n `mod` 2) in l `seq` r `seq` Node l n (fromIntegral n) r

table :: M.Map Int String
table = M.fromList [(n, show n) | n <- [1 .. 20000]]
{-# NOINLINE table #-}

mixed :: Int -> Int# -> [Int] -> Double# -> Int -> Int -> Int
mixed a b cs d e f = a + I# b + sum cs + truncate (D# d) + e + f
{-# NOINLINE mixed #-}

pairOf :: Int -> (Int, Int)
pairOf n = (n, n + 1)
{-# NOINLINE pairOf #-}

apply :: (a -> b) -> a -> b
apply f x = f x
{-# NOINLINE apply #-}

-- Waits under n frames, in many chunks.
descend :: MVar () -> Int -> IO Int
descend gate 0 = 0 <$ readMVar gate
descend gate n = let xs = [n, n] in length xs `seq` ((+ sum xs) <$!> descend gate (n - 1))

-- GHC 8.10's own census crashes at a large array that has shrunk.
#if __GLASGOW_HASKELL__ >= 900
#define SHRUNK 700#
#else
#define SHRUNK 1000#
#endif

arrays :: Int -> IO Kept
arrays (I# n) = IO $ \s -> case newSmallArray# n (show (I# n)) s of
  (# s, small #) -> case newSmallArray# n () s of
    (# s, other #) -> case unsafeFreezeSmallArray# other s of
      (# s, frozen #) -> case newArray# (n *# 100#) (I# n) s of
        (# s, large #) -> case newByteArray# (n *# 1000#) s of
          (# s, bytes #) -> case shrinkMutableByteArray# bytes (n *# SHRUNK) s of
            s -> (# s, Kept (Arrays small frozen large bytes) #)

data Arrays = Arrays (SmallMutableArray# RealWorld String) (SmallArray# ()) (MutableArray# RealWorld Int) (MutableByteArray# RealWorld)

continuation :: Int -> IO Kept
#if __GLASGOW_HASKELL__ >= 906
continuation n = IO $ \s -> case newPromptTag# s of
  (# s, tag #) ->
    let IO body = IO (control0# tag (\k s' -> (# s', Kept k #))) >>= \() -> print [1 .. n] >> pure (Kept ())
     in prompt# tag body s
#else
continuation = pure . Kept
#endif

threads :: MVar () -> IO [Kept]
threads gate = do
  flag <- newTVarIO False
  variables <- mapM newTVarIO [1 .. 40 :: Int]
  blocked <- forM [1 .. 50] $ \n -> forkIO (void (descend gate (n * n)))
  forM_ blocked (`labelThread` "descends")
  replicateM_ 20 . forkIO . atomically $ do
    total <- sum <$> mapM readTVar variables
    readTVar flag >>= \on -> if on && total > 0 then pure () else retry
  -- Several threads wait for a thunk that another is evaluating.
  let slow = unsafePerformIO (descend gate 10)
  replicateM_ 3 (forkIO (void (evaluate slow)))
  -- An interrupted evaluation is frozen in the heap.
  let frozen = unsafeDupablePerformIO (descend gate 100)
  victim <- forkIO (void (evaluate frozen))
  masked <- forkIO (uninterruptibleMask_ (readMVar gate))
  finished <- replicateM 30 (forkIO (pure ()))
  threadDelay 50000
  killThread victim
  _ <- forkIO (killThread masked)
  pure [Kept flag, Kept frozen, Kept slow, Kept finished]

main :: IO ()
main = do
  size <- (+ 1000) . length <$> getArgs
  gate <- newEmptyMVar
  held <- threads gate
  tree <- evaluate (grow (size `div` 60))
  _ <- evaluate (sum (M.map length table))
  references <- mapM newIORef [1 .. size]
  forM_ (zip [1 ..] references) $ \(n, reference) -> do
    _ <- mkWeak reference (WeakValue n) Nothing
    mkWeakIORef reference (print n)
  forM_ [1 .. size] (newStablePtr . Stable)
  pinned <- forM [1 .. size] $ \n -> evaluate (B.replicate (n * 7) 1)
  aligned <- forM [64, 4096] (\n -> allocaBytesAligned n n (const (pure ())) >> mallocForeignPtrBytes (n * size)) :: IO [ForeignPtr Word8]
  finalized <- mallocBytes 10 >>= newForeignPtr finalizerFree :: IO (ForeignPtr Word8)
  unpinned <- mapM (evaluate . S.toShort) pinned
  partial <- forM [1 .. size] $ \n@(I# i) -> evaluate (apply (mixed n i [n, n] 1.5##) n)
  let selectors = [let (a, b) = pairOf n in Just (a, b) | n <- [1 .. size]]
  mapM_ (evaluate . maybe () (`seq` ())) selectors
  region <- compact [(n, show n) | n <- [1 .. 5 * size]]
  others <- mapM arrays [1, 10, 100, 1000] >>= \kept -> (: kept) <$> continuation size
  boxed <- evaluate (listArray (1, size) (map (* size) [1 ..]))
  everything <- newIORef (held, tree, references, every 5 pinned, aligned, finalized, unpinned, partial, selectors, getCompact region, others, boxed, gate)
  _ <- readIORef everything >>= \(_, _, _, kept, _, _, _, _, _, inside, _, _, _) -> evaluate (length kept + length inside)
  replicateM_ 4 (performMajorGC >> threadDelay 10000)
  throwErrnoIfMinus1_ "built" (withCAString "built" (`createFile` 0o644))
  forever $ do
    threadDelay 20000
    performMajorGC
    readIORef everything >>= evaluate
    when (size < 0) (print table)
  where
    every n xs = [x | (i, x) <- zip [0 :: Int ..] xs, i `mod` n == 0]
