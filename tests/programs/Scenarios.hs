-- Programs with known answers, in one executable: "scenarios NAME SECONDS".
module Main (main) where

import qualified Allocation
import qualified Calls
import qualified Depth
import qualified Parked
import qualified Stress
import qualified Timing
import System.Environment (getArgs, withArgs)

main :: IO ()
main = do
  name : rest <- getArgs
  withArgs rest $ case name of
    "allocate" -> Allocation.split
    "buffers" -> Allocation.buffers
    "arrays" -> Allocation.arrays
    "collect" -> Allocation.collect
    "calls" -> Calls.quarters
    "long-safe-call" -> Calls.longSafeCall
    "long-unsafe-call" -> Calls.longUnsafeCall
    "bignum" -> Calls.bignum
    "syscalls" -> Calls.syscalls
    "plugin" -> Calls.plugin
    "crash" -> Calls.crash
    "deep" -> Depth.recurse
    "fixed-depth" -> Depth.fixedWork
    "fixed-allocation" -> Allocation.fixedWork
    "thunks" -> Depth.thunks
    "parked" -> Parked.kinds
    "crowd" -> Parked.crowd
    "throng" -> Parked.throng
    "spin" -> Parked.spin
    "stress" -> Stress.checksum
    "duty" -> Timing.duty
    "latency" -> Timing.latency
    "phases" -> Timing.phases
    "late-phases" -> Timing.latePhases
    "labels" -> Timing.labels
    _ -> error ("no scenario " ++ name)
