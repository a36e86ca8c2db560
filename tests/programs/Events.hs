-- Reads an eventlog with the real ghc-events library.
--   events count FILE     prints how many events, and how many standard stack messages
--   events list FILE      prints each event's time and capability
--   events tables FILE    prints its info-table map
--   events timeline FILE  checks each capability's events, and prints how many capabilities there are,
--                         the time running and collecting on them, and the number of exact collections
--   events heap FILE      checks a heap profile, and prints each census's breakdown and bytes
--   events socket PATH    reads a live log, stopping and starting the sampling
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Monad
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Char8 as Characters
import qualified Data.ByteString.Unsafe as Bytes
import Data.IORef
import Data.List (nub, sort)
import qualified Data.Text as Text
import Foreign
import Foreign.C
import GHC.Clock (getMonotonicTime)
import GHC.IO.Handle.FD (fdToHandle)
import GHC.RTS.Events
import GHC.RTS.Events.Incremental
import System.Environment (getArgs)
import System.IO

foreign import ccall "socket" socket :: CInt -> CInt -> CInt -> IO CInt
foreign import ccall "connect" connect :: CInt -> CString -> CInt -> IO CInt

main :: IO ()
main = do
  [mode, path] <- getArgs
  if mode == "socket" then replicateM_ 2 (visit path) else do
    everything <- either fail (return . events . dat) =<< readEventLogFromFile path
    case mode of
      "count" -> putStrLn (unwords (map (show . length) [everything, filter isStack everything]))
      "list" -> forM_ everything $ \event -> putStrLn (show (evTime event) ++ maybe "" ((" cap " ++) . show) (evCap event))
      "timeline" -> timeline everything
      "heap" -> heapProfile everything
      _ -> do
        let tables = [ (address, map Text.unpack [name, kind, label, owner, place])
                     | InfoTableProv address name _ kind label owner place <- map evSpec everything ]
            lowest = minimum (map fst tables)
        forM_ tables $ \(address, fields) -> putStrLn (unwords (show (address - lowest) : fields))

require :: String -> Bool -> IO ()
require what holds = unless holds (fail what)

timeline :: [Event] -> IO ()
timeline everything = do
  let capabilities = [fromIntegral capability | CapCreate capability <- map evSpec everything]
      created = [thread | CreateThread thread <- map evSpec everything]
      lanes = [filter ((== Just capability) . evCap) everything | capability <- capabilities]
  require "every capability is announced" (all (maybe True (`elem` capabilities) . evCap) everything)
  require "every thread is announced" (and [thread `elem` created | RunThread thread <- map evSpec everything])
  require "a capability's events are in order" (all (\lane -> map evTime lane == sort (map evTime lane)) lanes)
  (running, collecting) <- unzip . concat <$> mapM (turns . filter (isEdge . evSpec)) lanes
  putStrLn (unwords (map show [ fromIntegral (length capabilities), sum running, sum collecting
                              , fromIntegral (length [() | GlobalSyncGC <- map evSpec everything]) ]))
  where
    isEdge spec = case spec of { RunThread {} -> True; StopThread {} -> True; StartGC -> True; EndGC -> True; _ -> False }
    turns :: [Event] -> IO [(Timestamp, Timestamp)]
    turns (Event from (RunThread one) _ : Event to (StopThread other _) _ : rest) | one == other = ((to - from, 0) :) <$> turns rest
    turns (Event from StartGC _ : Event to EndGC _ : rest) = ((0, to - from) :) <$> turns rest
    turns [] = return []
    turns (event : _) = fail ("turns overlap at " ++ show (evTime event))

-- eventlog2html reads in the order of the file, and never sorts.
heapProfile :: [Event] -> IO ()
heapProfile everything = do
  [breakdown] <- return [heapProfBreakdown spec | spec@HeapProfBegin {} <- map evSpec everything]
  let times = [time | Event time HeapProfSampleBegin {} _ <- everything]
      tables = [(address, kind) | InfoTableProv address _ kind _ _ _ _ <- map evSpec everything]
      byInfoTable = case breakdown of { HeapProfBreakdownInfoTable -> True; _ -> False }
  require "censuses are in order, after time 0" (and (zipWith (<) (0 : times) times))
  require "the last event is the latest" (evTime (last everything) == maximum (map evTime everything))
  require "closure types are known" (all ((<= 64) . snd) tables)
  forM_ (censuses (map evSpec everything)) $ \bands -> do
    let labels = map (Text.unpack . fst) bands
    require "labels are unique" (nub labels == labels)
    require "labels are info tables" (not byInfoTable || all (\label -> take 2 label == "0x" && read label `elem` map fst tables) labels)
    putStrLn (show breakdown ++ " " ++ show (sum (map snd bands)))
  where
    censuses specs = case dropWhile (not . begins) specs of
      [] -> []
      _ : rest -> [(label, bytes) | HeapProfSampleString _ bytes label <- takeWhile (not . begins) rest] : censuses rest
    begins spec = case spec of { HeapProfSampleBegin {} -> True; _ -> False }

isStack :: Event -> Bool
isStack event = case evSpec event of
  UserBinaryMessage bytes -> Bytes.pack [0xff, 0xca] `Bytes.isPrefixOf` bytes
  _ -> False

-- Prints how many stacks come while sampling runs, is stopped, and runs again.
visit :: FilePath -> IO ()
visit path = do
  fd <- socket 1 1 0
  let address = Bytes.pack [1, 0] <> Characters.pack path
  throwErrnoIfMinus1_ "connect" (Bytes.unsafeUseAsCStringLen address (\(start, size) -> connect fd start (fromIntegral size)))
  server <- fdToHandle fd
  hSetBinaryMode server True
  decoder <- newIORef decodeEventLog
  let command number = do
        Bytes.hPut server (Bytes.pack [0xf0, 0x9e, 0x97, 0x8c, 0, 18] <> Characters.pack "ghc-stack-profiler" <> Bytes.pack [number])
        hFlush server
      -- On a busy machine the target gets little CPU, so it may take longer to give 50 samples.
      listenForMany = gather (30 :: Int) 0
      gather turns count | turns == 0 || count > 50 = return count
                         | otherwise = listen >>= gather (turns - 1) . (count +)
      listen = getMonotonicTime >>= \start -> readIORef decoder >>= go (start + 0.8) (0 :: Int)
      go deadline count state = case state of
        Produce event next -> go deadline (count + fromEnum (isStack event)) next
        Consume more -> do
          now <- getMonotonicTime
          if now > deadline then count <$ writeIORef decoder state else do
            bytes <- Bytes.hGetNonBlocking server 65536
            if Bytes.null bytes then threadDelay 10000 >> go deadline count state else go deadline count (more bytes)
        Done _ -> fail "the log ended"
        Error _ problem -> fail problem
  running <- listenForMany
  stopped <- command 2 >> listen >> listen
  resumed <- command 1 >> listenForMany
  putStrLn (unwords (map show [running, stopped, resumed]))
  hClose server
