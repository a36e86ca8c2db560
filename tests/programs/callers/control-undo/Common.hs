-- A spreadsheet column, and the history of the edits made to it.
module Common where

import Data.IORef
import Data.IntMap.Strict (IntMap)
import qualified Data.IntMap.Strict as IntMap

type Sheet = IORef (IntMap Int)

-- The action that takes the edits back, and the edited rows as a difference list.
data History = History {undo :: IO (), touched :: [Int] -> [Int]}

noHistory :: History
noHistory = History (return ()) id

newSheet :: IO Sheet
newSheet = newIORef (IntMap.fromList [(row, row * 37 `mod` 101) | row <- [0 .. 255]])

cell :: IntMap Int -> Int -> Int
cell cells row = IntMap.findWithDefault 0 (row `mod` 256) cells

setCell :: Sheet -> Int -> Int -> IO ()
setCell sheet row value = modifyIORef' sheet (IntMap.insert (row `mod` 256) value)
