{-# LANGUAGE BangPatterns #-}
-- Programs that each have one thing wrong: "ailments NAME SECONDS". Where the remedy is a change of
-- code, a last argument "cured" applies it. Functions are exported so that every compiler names them.
module Main where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Short as Short
import Data.IORef
import Data.List (foldl')
import qualified Data.Map.Strict as Map
import Foreign (fillBytes, free, mallocBytes)
import Foreign.C (CInt (..), CUInt (..))
import GHC.Clock (getMonotonicTime)
import GHC.Conc
import System.CPUTime (getCPUTime)
import System.Environment (getArgs)

-- Runs the action with 1, 2, 3 and so on, until the time is up.
roundsBy :: IO Double -> Double -> (Int -> IO ()) -> IO ()
roundsBy clock seconds action = do
  end <- (+ seconds) <$> clock
  let go n = action n >> clock >>= \now -> when (now < end) (go (n + 1))
  go 1

rounds, busy :: Double -> (Int -> IO ()) -> IO ()
rounds = roundsBy getMonotonicTime
-- By CPU time, which gives the same samples however busy the machine is.
busy = roundsBy ((/ 1e12) . fromIntegral <$> getCPUTime)

-- The same at a steady rate of 100 rounds a second, however busy the machine is.
paced :: Double -> (Int -> IO ()) -> IO ()
paced seconds action = do
  start <- getMonotonicTime
  rounds seconds $ \n -> do
    action n
    now <- getMonotonicTime
    threadDelay (round (1e6 * (start + fromIntegral n / 100 - now)))

table :: Int -> Int -> Map.Map Int Int
table size seed = foldl' (\known key -> Map.insert (key * 7907 `rem` size) seed known) Map.empty [1 .. size]
{-# NOINLINE table #-}

-- Allocates a little, and keeps nothing.
render :: Int -> Int -> IO ()
render size n = void (evaluate (length (concatMap show [n .. n + size])))
{-# NOINLINE render #-}

dozing :: Double -> IO ()
dozing seconds = do
  prices <- newIORef $! Map.fromDistinctAscList [(key, key) | key <- [1 .. 400000 :: Int]]
  rounds seconds $ \n -> threadDelay 400000 >> modifyIORef' prices (Map.insert 1 n)
  readIORef prices >>= void . evaluate . Map.size

countHit :: Bool -> IORef Int -> Int -> IO ()
countHit cured hits size = (if cured then modifyIORef' else modifyIORef) hits (\total -> total + size `rem` 7)
{-# NOINLINE countHit #-}

leaking :: Bool -> Double -> IO ()
leaking cured seconds = do
  hits <- newIORef 0
  paced seconds $ \n -> forM_ [n .. n + 4000] (countHit cured hits) >> render 3000 n
  when (seconds < 0) (readIORef hits >>= print)

leakingInC :: Bool -> Double -> IO ()
leakingInC cured seconds = paced seconds $ \n -> do
  buffer <- mallocBytes 400000
  fillBytes buffer 1 400000
  render 1000 n
  when cured (free buffer)

-- Each key that is kept lies in a block of its own, among buffers that are dropped.
pinning :: Bool -> Double -> IO ()
pinning cured seconds = do
  keys <- newIORef []
  forM_ [1 .. 15000] $ \n -> do
    forM_ [1 .. 10] $ \i -> evaluate (Bytes.replicate 400 (fromIntegral (n + i :: Int)))
    key <- evaluate (Bytes.replicate 12 (fromIntegral n))
    kept <- if cured then Left <$> evaluate (Short.toShort key) else pure (Right key)
    modifyIORef keys (kept :)
  paced seconds (render 100)
  readIORef keys >>= void . evaluate . length

slicing :: Bool -> Double -> IO ()
slicing cured seconds = do
  headers <- forM [1 .. 500 :: Int] $ \n -> do
    body <- evaluate (Bytes.replicate 100000 (fromIntegral n))
    evaluate ((if cured then Bytes.copy else id) (Bytes.take 20 body))
  paced seconds (render 100)
  void (evaluate (Bytes.concat headers))

awaitReply :: MVar () -> IO ()
awaitReply reply = takeMVar reply >> render 1 1
{-# NOINLINE awaitReply #-}

spawning :: Bool -> Double -> IO ()
spawning cured seconds = do
  pending <- newIORef []
  paced seconds $ \_ -> replicateM_ 20 $ do
    reply <- newEmptyMVar
    _ <- forkIO (awaitReply reply)
    if cured then putMVar reply () else modifyIORef pending (reply :)
  readIORef pending >>= mapM_ (`putMVar` ())

checkOut :: Bool -> MVar Int -> IO ()
checkOut False stock = modifyMVar_ stock (\count -> threadDelay 2000 >> (pure $! count + 1)) >> render 1 1
checkOut True stock = threadDelay 2000 >> modifyMVar_ stock (\count -> pure $! count + 1) >> render 1 1
{-# NOINLINE checkOut #-}

queueing :: Bool -> Double -> IO ()
queueing cured seconds = do
  stock <- newMVar 0
  replicateM_ 16 (forkIO (forever (checkOut cured stock)))
  threadDelay (round (seconds * 1e6))

-- It allocates little, since the runtime restarts a doomed transaction whenever it needs more room.
summarise :: Int -> Int
summarise n = length (concatMap (show . search 1000) [n .. n + 10000])
{-# NOINLINE summarise #-}

-- The long computation is inside the transaction, or after it.
audit :: Bool -> TVar Int -> IO ()
audit False balance = atomically (readTVar balance >>= \n -> pure $! summarise n) >> render 1 1
audit True balance = atomically (readTVar balance) >>= evaluate . summarise >> render 1 1
{-# NOINLINE audit #-}

-- The writer sleeps in C: threadDelay needs the timer manager, which may share the busy capability.
restarting :: Bool -> Double -> IO ()
restarting cured seconds = do
  setNumCapabilities 2
  balance <- newTVarIO 0
  _ <- forkOn 1 (forever (audit cured balance))
  done <- newEmptyMVar
  _ <- forkOn 0 (rounds seconds (\n -> atomically (writeTVar balance n) >> void (safeSleep 500)) >> putMVar done ())
  takeMVar done

foreign import ccall unsafe "usleep" unsafeSleep :: CUInt -> IO CInt
foreign import ccall safe "usleep" safeSleep :: CUInt -> IO CInt

pollDevice :: Bool -> IO ()
pollDevice cured = (if cured then safeSleep else unsafeSleep) 150000 >> render 1 1
{-# NOINLINE pollDevice #-}

search :: Int -> Int -> Int
search 0 !found = found
search steps !found = search (steps - 1) ((found * 31 + steps) `rem` 1000003)
{-# NOINLINE search #-}

-- The worker sleeps in C: threadDelay needs the timer manager, which may itself be stuck behind the
-- obstacle, and then the worker would never get as far as a collection.
stalling :: (Int -> IO ()) -> Double -> IO ()
stalling obstacle seconds = do
  setNumCapabilities 2
  _ <- forkOn 1 (rounds 1e6 (\n -> obstacle n >> threadDelay 20000))
  done <- newEmptyMVar
  _ <- forkOn 0 (rounds seconds (\n -> render 5000 n >> void (safeSleep 1000)) >> putMVar done ())
  takeMVar done

overbooking :: Int -> Int -> IO ()
overbooking capabilities count = do
  setNumCapabilities capabilities
  done <- newEmptyMVar
  forM_ [1 .. 8] $ \worker -> forkOn worker (forM_ [1 .. count] (render 20000) >> putMVar done ())
  replicateM_ 8 (takeMVar done)

data Total = Total Int

scramble :: Int -> Int
scramble value = foldl' (\mixed step -> (mixed * 31 + step) `rem` 1000003) value [1 .. 30]
{-# NOINLINE scramble #-}

lazySum, strictSum :: Int -> Int -> Total
lazySum 0 value = Total value
lazySum count value = lazySum (count - 1) (scramble value + 1)
{-# NOINLINE lazySum #-}
strictSum 0 !value = Total value
strictSum count !value = strictSum (count - 1) (scramble value + 1)
{-# NOINLINE strictSum #-}

piling :: Bool -> Double -> IO ()
piling cured seconds = busy seconds $ \n -> forM_ [n .. n + 20] $ \seed ->
  case (if cured then strictSum else lazySum) 8000 seed of
    Total value -> void (evaluate value)

sparking :: Double -> IO ()
sparking seconds = busy seconds $ \n -> do
  let parts = [length (concatMap show [n + part .. n + part + 2000]) | part <- [1 .. 100]]
  void (evaluate (foldr par () parts `pseq` sum parts))

-- Five functions call each other in an order that never repeats, so stacks stay deep when folded.
north, south, east, west, up, jumble :: Int -> Int -> Int
north depth seed = jumble depth seed `rem` 1009 + 1
{-# NOINLINE north #-}
south depth seed = jumble depth seed `rem` 1013 + 2
{-# NOINLINE south #-}
east depth seed = jumble depth seed `rem` 1019 + 3
{-# NOINLINE east #-}
west depth seed = jumble depth seed `rem` 1021 + 4
{-# NOINLINE west #-}
up depth seed = jumble depth seed `rem` 1031 + 5
{-# NOINLINE up #-}
jumble 0 seed = foldl' (\value _ -> scramble value) seed [1 .. 10000 :: Int]
jumble depth seed = ([north, south, east, west, up] !! (next `quot` 1024 `rem` 5)) (depth - 1) next
  where
    !next = seed * 48271 `rem` 2147483647

main :: IO ()
main = do
  name : duration : rest <- getArgs
  let cured = rest == ["cured"]
      seconds = read duration
  case name of
    "doze" -> dozing seconds
    "churn" -> busy seconds (void . evaluate . table 30000)
    "overbook" -> overbooking (if cured then 1 else 8) (round seconds)
    "leak" -> leaking cured seconds
    "leak-in-c" -> leakingInC cured seconds
    "pin" -> pinning cured seconds
    "slice" -> slicing cured seconds
    "spawn" -> spawning cured seconds
    "spawn-and-tidy" -> spawning cured seconds >> threadDelay 200000
    "queue" -> queueing cured seconds
    "restart" -> restarting cured seconds
    "stall" -> stalling (const (pollDevice cured)) seconds
    "spin" -> stalling (void . evaluate . search 40000000) seconds
    "pile" -> piling cured seconds
    "spark" -> sparking seconds
    "jumble" -> busy seconds (void . evaluate . jumble 30000)
    -- A fixed amount of work, whatever time it takes.
    "work" -> forM_ [1 .. round seconds] (render 20000)
    "crowd" -> setNumCapabilities 2 >> forM_ [1 .. round seconds] (render 20000)
    _ -> error ("no ailment " ++ name)
