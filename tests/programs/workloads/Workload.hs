-- A workload that a seed chooses, and that knows its own answers.
--
--   workload SEED SECONDS   runs for that long, and prints the answers as JSON
--   workload SEED           prints how many cells it holds, and goes on moving them about for ever
module Main (main, small, large, pinned, arrays, brief, idle, visit, raise) where

import Allocators
import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.Bits (shiftR, xor)
import Data.IORef
import Data.List (intercalate)
import Data.Word (Word64)
import Foreign.StablePtr (newStablePtr)
import GHC.Clock (getMonotonicTime)
import GHC.Stats (allocated_bytes, getRTSStats)
import Mutation
import System.Environment (getArgs)
import System.IO (hFlush, stdout)
import System.Mem (getAllocationCounter, performMinorGC)
import System.Posix.Process (forkProcess, getProcessID, getProcessStatus)

-- Each question gets a choice of its own, which depends on nothing but the seed.
choose :: Int -> Word64 -> [a] -> a
choose seed question options = options !! fromIntegral (mixed `mod` fromIntegral (length options))
  where
    mixed = iterate (\x -> (x `xor` (x `shiftR` 29)) * 0xbf58476d1ce4e5b9) (fromIntegral seed * 1000 + question) !! 4 `shiftR` 20

-- Each allocates about so many kilobytes. The last action keeps its frame on the stack.
small, large, pinned, arrays :: IORef Int -> Int -> IO ()
small sink kilobytes = boxes sink (kilobytes * 64) >> modifyIORef' sink (+ 1)
large sink kilobytes = replicateM_ (kilobytes `div` 40) (byteArray 40000) >> modifyIORef' sink (+ 2)
pinned sink kilobytes = replicateM_ (kilobytes * 4) (pinnedArray 240) >> modifyIORef' sink (+ 3)
arrays sink kilobytes = replicateM_ kilobytes (byteArray 1000) >> modifyIORef' sink (+ 4)
{-# NOINLINE small #-}
{-# NOINLINE large #-}
{-# NOINLINE pinned #-}
{-# NOINLINE arrays #-}

-- Returns how long it took. To add that to a sum may take long too, so the caller does.
brief :: Int -> IO Double
brief microseconds = do
  start <- getMonotonicTime
  threadDelay microseconds
  end <- getMonotonicTime
  pure $! end - start
{-# NOINLINE brief #-}

addTo :: IORef Double -> Double -> IO ()
addTo total part = atomicModifyIORef' total (\sum' -> (sum' + part, ()))

-- It may start long after it was forked, so it adds its own start to the sum.
idle :: IORef Double -> MVar Int -> IO ()
idle starts never = do
  start <- getMonotonicTime
  addTo starts start
  takeMVar never >>= print
{-# NOINLINE idle #-}

visit :: IORef Int -> Int -> IO ()
visit sink n = when (even n) (modifyIORef' sink (+ n))
{-# NOINLINE visit #-}

raise :: Int -> IO ()
raise n = when (n >= 0) (throwIO Overflow)
{-# NOINLINE raise #-}

throwAndCall :: IORef Int -> Int -> IO ()
throwAndCall sink count = forM_ [1 .. count] $ \n -> (raise n `catch` \e -> const (pure ()) (e :: ArithException)) >> visit sink n

repeatUntil :: Double -> IO () -> IO ()
repeatUntil end action = do
  now <- getMonotonicTime
  when (now < end) (action >> repeatUntil end action)

concurrently :: [IO ()] -> IO ()
concurrently actions = mapM_ takeMVar =<< forM actions (\action -> do
  done <- newEmptyMVar
  done <$ forkIO (action >> putMVar done ()))

measure :: Int -> Double -> IO ()
measure seed seconds = do
  let pick :: Word64 -> [a] -> a
      pick = choose seed
      (children, throws, idlers) = (pick 1 [0, 1, 4], pick 2 [0, 30, 700, 20000], pick 3 [0, 100, 5000, 20000])
      sizes = pick 4 [120, 400, 1000] : [pick question [0, 120, 400, 1000] | question <- [5, 6, 7]]
  sink <- newIORef 0
  replicateM children (forkProcess (throwAndCall sink throws)) >>= mapM_ (getProcessStatus True False)
  throwAndCall sink throws
  never <- newEmptyMVar
  _ <- newStablePtr never
  starts <- newIORef 0
  replicateM_ idlers (forkIO (idle starts never))
  shuffle <- cells (pick 8 [minBound ..]) (pick 9 [10, 2000])
  waited <- newIORef 0
  counts <- replicateM 4 (newIORef 0)
  end <- (+ seconds) <$> getMonotonicTime
  let allocate = forM_ (zip3 [small, large, pinned, arrays] sizes counts) $ \(kind, kilobytes, count) -> do
        before <- getAllocationCounter
        kind sink kilobytes
        after <- getAllocationCounter
        modifyIORef' count (+ (before - after))
        compute (pick 10 [0, 100000])
  concurrently
    [ repeatUntil end (allocate >> shuffle 20 >> yield)
    , repeatUntil end (replicateM_ (pick 11 [1, 5]) (forkIO (brief (pick 12 [2000, 5000, 30000]) >>= addTo waited)) >> threadDelay 1000)
    ]
  threadDelay 60000
  performMinorGC
  total <- allocated_bytes <$> getRTSStats
  bytes <- mapM readIORef counts
  briefly <- readIORef waited
  parked <- readIORef starts
  now <- getMonotonicTime
  pid <- getProcessID
  putStrLn . (\fields -> "{" ++ intercalate ", " [show name ++ ": " ++ value | (name, value) <- fields] ++ "}") $
    zip ["small", "large", "pinned", "arrays"] (map show bytes) ++
    [ ("allocated", show total), ("throws", show (throws * (children + 1))), ("brief", show briefly)
    , ("idle", show (fromIntegral idlers * now - parked)), ("pid", show pid) ]

mutate :: Int -> IO ()
mutate seed = do
  let chains = choose seed 13 [100, 6000, 20000]
  shuffle <- cells (choose seed 8 [minBound ..]) chains
  sink <- newIORef 0
  putStrLn ("ready " ++ show (chains * chainLength)) >> hFlush stdout
  forever (shuffle (choose seed 14 [10, 5000]) >> small sink (choose seed 15 [1, 1000]))

main :: IO ()
main = do
  arguments <- getArgs
  case arguments of
    [seed, seconds] -> measure (read seed) (read seconds)
    [seed] -> mutate (read seed)
    _ -> fail "give a seed, and perhaps a number of seconds"
