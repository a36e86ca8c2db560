{-# LANGUAGE BangPatterns, RankNTypes #-}
-- Programs whose symptom fits several causes, and that each have one: "causes NAME AMOUNT". The
-- amount is seconds, or rounds of a fixed job. A last argument "cured" applies the remedy.
module Main where

import Control.Concurrent
import Control.Exception (bracket, evaluate)
import Control.Monad
import Data.Array.IO
import qualified Data.IntMap.Strict as IntMap
import Data.IORef
import Data.List (foldl')
import Foreign hiding (newArray, void)
import Foreign.C
import GHC.Clock (getMonotonicTime)
import GHC.Conc
import GHC.Stack (HasCallStack)
import Job
import System.CPUTime (getCPUTime)
import System.Environment (getArgs)
import System.IO
import System.Mem (performGC, performMajorGC)

foreign import ccall safe "abs" safeAbs :: CInt -> IO CInt
foreign import ccall unsafe "abs" unsafeAbs :: CInt -> IO CInt
foreign import ccall safe "system" system :: CString -> IO CInt
foreign import ccall unsafe "usleep" unsafeSleep :: CUInt -> IO CInt
foreign import ccall safe "usleep" safeSleep :: CUInt -> IO CInt
foreign import ccall unsafe "open" openFile' :: CString -> CInt -> IO CInt
foreign import ccall unsafe "close" close :: CInt -> IO CInt
foreign import ccall unsafe "pipe" pipe :: Ptr CInt -> IO CInt
foreign import ccall unsafe "raise" raise :: CInt -> IO CInt

-- Sleeps until round N is due, at 100 rounds a second. False once the time is up.
pacer :: Double -> IO (Int -> IO Bool)
pacer seconds = do
  start <- getMonotonicTime
  pure $ \n -> do
    now <- getMonotonicTime
    threadDelay (round (1e6 * (start + fromIntegral n / 100 - now)))
    pure (now < start + seconds)

paced :: Double -> (Int -> IO ()) -> IO ()
paced seconds action = pacer seconds >>= \wait -> let go n = action n >> wait n >>= (`when` go (n + 1)) in go 1

render :: Int -> Int -> IO ()
render size n = void (evaluate (length (concatMap show [n .. n + size])))
{-# NOINLINE render #-}

table :: Int -> Int -> IntMap.IntMap Int
table size seed = foldl' (\known key -> IntMap.insert (key * 7907 `rem` size) seed known) IntMap.empty [1 .. size]
{-# NOINLINE table #-}

-- The collector

trainStep :: Bool -> Int -> IO ()
trainStep cured n = unless cured performGC >> render 5000 n
{-# NOINLINE trainStep #-}

training :: Bool -> Int -> IO ()
training cured count = do
  model <- newIORef $! table 100000 1
  forM_ [1 .. count] (trainStep cured)
  readIORef model >>= void . evaluate

cells :: Bool -> Int -> IO ()
cells cured count = do
  arrays <- if cured then replicateM 1 (newArray (0, 800000) 0) else replicateM 200000 (newArray (0, 3) 0)
  forM_ [1 .. count] (render 3000)
  mapM_ (`readArray` 0) (arrays :: [IOArray Int Int])

callbacks :: Bool -> Int -> IO ()
callbacks cured count = do
  forM_ [1 .. 200000 :: Int] (\_ -> newStablePtr () >>= when cured . freeStablePtr)
  forM_ [1 .. count] (render 3000)

-- The latest entries are kept, so old ones die only in major collections. It is a service: it does
-- not finish, but is stopped by a signal.
history :: Int -> IO ()
history count = do
  recent <- newIORef IntMap.empty
  forM_ [1 .. count] $ \n -> modifyIORef' recent (IntMap.insert n n . IntMap.delete (n - 1500000))
  void (raise 15)

validate :: Int -> Int -> Int
validate 0 !found = found
validate steps !found = validate (steps - 1) ((found * 31 + steps) `rem` 1000003)
{-# NOINLINE validate #-}

-- How division compares with copying differs among CPUs. So each round validates for as much CPU
-- time as the rest of it took, which is more than collecting can have taken.
serving :: Bool -> Int -> IO ()
serving cured count = forM_ [1 .. count] $ \n -> do
  start <- getCPUTime
  forM_ [n .. n + 3] (evaluate . total . reverse . enumFromTo (-60000))
  end <- getCPUTime
  let validateFrom found = do
        next <- evaluate (validate 50000 found)
        now <- getCPUTime
        when (now - end < end - start) (validateFrom next)
  unless cured (validateFrom n)
  where
    total :: [Int] -> Int
    total items = sum items + length items

-- Leaks

nextSlot :: HasCallStack => (Int -> IO Bool) -> Int -> IO ()
nextSlot wait n = do
  when (n < 0) (error "bad slot")
  goesOn <- if n `rem` 3000 == 0 then wait (n `quot` 3000) else pure True
  when goesOn (nextSlot wait (n + 1))
{-# NOINLINE nextSlot #-}

nextSlotCured :: (Int -> IO Bool) -> Int -> IO ()
nextSlotCured wait n = do
  when (n < 0) (error "bad slot")
  goesOn <- if n `rem` 3000 == 0 then wait (n `quot` 3000) else pure True
  when goesOn (nextSlotCured wait (n + 1))
{-# NOINLINE nextSlotCured #-}

heartbeat :: Applicative job => (forall a. IO a -> job a) -> (Int -> IO Bool) -> IORef Int -> job ()
heartbeat lift wait beats = forever . lift $ do
  n <- atomicModifyIORef' beats (\n -> (n + 1, n + 1))
  when (n `rem` 4000 == 0) (void (wait (n `quot` 4000)))
{-# NOINLINE heartbeat #-}

beating :: Bool -> Double -> IO ()
beating cured seconds = do
  wait <- pacer 1e6
  beats <- newIORef 0
  _ <- forkIO (if cured then runTidyJob (heartbeat (TidyJob . const) wait beats) 0 else runJob (heartbeat (Job . const) wait beats) 0)
  threadDelay (round (seconds * 1e6))

tickets :: [Int]
tickets = iterate (+ 3) 1
{-# NOINLINE tickets #-}

ticketsFrom :: Int -> [Int]
ticketsFrom = iterate (+ 3)
{-# NOINLINE ticketsFrom #-}

issue :: (Int -> IO Bool) -> [Int] -> IO ()
issue wait = go 1
  where
    go n left = evaluate (foldl' (flip seq) () (take 2000 left)) >> wait n >>= (`when` (go (n + 1) $! drop 2000 left))
{-# NOINLINE issue #-}

issuing :: Bool -> Double -> IO ()
issuing True seconds = pacer seconds >>= \wait -> forM_ [1, 2] (issue wait . ticketsFrom)
issuing False seconds = pacer seconds >>= \wait -> issue wait tickets >> issue wait tickets

broadcasting :: Bool -> Double -> IO ()
broadcasting cured seconds = do
  news <- newChan
  subscriber <- if cured then pure news else dupChan news
  _ <- forkIO (forever (readChan subscriber))
  paced seconds (\n -> forM_ [n .. n + 1000] (writeChan news $!))
  when (seconds < 0) (readChan news >>= print)

logging :: Bool -> Double -> IO ()
logging cured seconds = do
  open <- newIORef []
  paced seconds $ \_ -> replicateM_ 4 $
    if cured then withFile "/dev/null" WriteMode hFlush else openFile "/dev/null" WriteMode >>= \file -> modifyIORef open (file :)
  readIORef open >>= mapM_ hClose

remembering :: Bool -> Double -> IO ()
remembering cured seconds = do
  cache <- newIORef IntMap.empty
  paced seconds $ \n -> forM_ [n * 1000 .. n * 1000 + 999] $ \key ->
    atomicModifyIORef' cache (\known -> (IntMap.insert (if cured then key `rem` 5000 else key) key known, ()))

keepAlive :: ForeignPtr Word8 -> IO ()
keepAlive buffer = forever (threadDelay 30000000 >> withForeignPtr buffer (`poke` 1))
{-# NOINLINE keepAlive #-}

holding :: Int -> IO ()
holding count = do
  kept <- newIORef $! table count 1
  putStrLn "ready" >> hFlush stdout >> threadDelay 60000000
  readIORef kept >>= print . IntMap.size
{-# NOINLINE holding #-}

-- It keeps nothing for the first two thirds of its time, and is killed at the end.
late :: Double -> IO ()
late seconds = do
  kept <- newIORef []
  paced (2 * seconds) (render 100)
  paced seconds (\n -> let batch = [n .. n + 10000] in evaluate (sum batch) >> modifyIORef kept (batch :))
  _ <- raise 9
  readIORef kept >>= print . length

-- Outside the heap

newImage :: IO (ForeignPtr Word8)
newImage = mallocBytes 400000 >>= \pixels -> fillBytes pixels 1 400000 >> newForeignPtr finalizerFree pixels
{-# NOINLINE newImage #-}

readLoad, readPage, openPipe :: Bool -> IO ()
readLoad cured = withCString "/etc/passwd" (`openFile'` 0) >>= when cured . void . close
{-# NOINLINE readLoad #-}
readPage _ = bracket (withCString "/etc/group" (`openFile'` 0)) close (const (pure ()))
{-# NOINLINE readPage #-}
openPipe cured = allocaArray 2 (\ends -> pipe ends >> peekArray 2 ends >>= when cured . mapM_ close)
{-# NOINLINE openPipe #-}

-- The runtime

asking :: Int -> IO ()
asking count = do
  question <- newEmptyMVar
  answer <- newEmptyMVar
  _ <- forkIO (forever (takeMVar question >>= \n -> putMVar answer $! n + 1))
  forM_ [1 .. count] (\n -> putMVar question n >> takeMVar answer)

clamp :: Bool -> CInt -> IO ()
clamp cured n = (if cured then unsafeAbs n else safeAbs n) >>= \size -> when (size < 0) (print size)
{-# NOINLINE clamp #-}

runTool :: IO ()
runTool = withCString "sleep 0.8" system >>= \status -> when (status /= 0) (print status)
{-# NOINLINE runTool #-}

-- Prints how often the other thread has run.
ticking :: Int -> IO ()
ticking period = do
  ticks <- newIORef (0 :: Int)
  _ <- forkIO (forever (threadDelay period >> modifyIORef' ticks (+ 1)))
  yield >> runTool >> readIORef ticks >>= print

pollDevice :: Bool -> IO ()
pollDevice cured = (if cured then safeSleep else unsafeSleep) 400000 >>= \status -> when (status > 0) (print status)
{-# NOINLINE pollDevice #-}

tally :: Bool -> [TVar Int] -> IO ()
tally cured queues = (if cured then mapM readTVarIO queues else atomically (mapM readTVar queues)) >>= void . evaluate . sum
{-# NOINLINE tally #-}

main :: IO ()
main = do
  name : amount : rest <- getArgs
  let cured = rest == ["cured"]
      seconds = read amount
      count = round seconds
  case name of
    "force" -> training cured count
    "cells" -> cells cured count
    "callbacks" -> callbacks cured count
    "history" -> history count
    "serve" -> serving cured count
    "call-stack" -> pacer seconds >>= \wait -> if cured then nextSlotCured wait 1 else nextSlot wait 1
    "stack" -> beating cured seconds
    "caf" -> issuing cured seconds
    "stable" -> paced seconds (\n -> forM_ [n .. n + 3000] (newStablePtr . Just >=> when cured . freeStablePtr))
    "channel" -> broadcasting cured seconds
    "handles" -> logging cured seconds
    "entries" -> remembering cured seconds
    "ping" -> paced seconds (\_ -> replicateM_ 10 (mallocForeignPtrBytes 16000 >>= forkIO . keepAlive >>= when cured . killThread))
    "nap" -> paced seconds (\_ -> replicateM_ 30 (forkIO (threadDelay 1000000)))
    "late" -> late seconds
    "lazy-sum" -> newIORef 0 >>= \total -> paced seconds (\n -> forM_ [n .. n + 3000] (modifyIORef total . (+))) >> readIORef total >>= evaluate >> paced (seconds / 4) (render 20000)
    "images" -> paced seconds (\_ -> newImage >>= when cured . finalizeForeignPtr)
    "gallery" -> newIORef [] >>= \kept -> paced seconds (\_ -> newImage >>= \image -> modifyIORef kept (image :)) >> readIORef kept >>= mapM_ touchForeignPtr
    "spike" -> evaluate (table count 1) >> performMajorGC >> performMajorGC >> putStrLn "ready" >> hFlush stdout >> threadDelay 60000000
    "hold" -> bracket (pure count) (const (pure ())) holding
    "files" -> paced seconds (\n -> replicateM_ 5 (readPage cured) >> readLoad cured >> when (n `rem` 10 == 0) (openPipe cured))
    "ask" -> (if cured then runInUnboundThread else id) (asking count)
    "clamp" -> forM_ [1 .. fromIntegral count] (clamp cured)
    "tick" -> ticking count
    "poll" -> forkIO (forever (render 100 1 >> yield)) >> replicateM_ count (yield >> pollDevice cured)
    "tally" -> replicateM count (newTVarIO 1) >>= tally cured
    "spin" -> void (evaluate (validate maxBound 1))
    _ -> error ("no cause " ++ name)
