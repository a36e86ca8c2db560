{-# LANGUAGE BangPatterns #-}

module Heavy (validate, sumOrFail) where

-- The handler waits in a frame.
validate :: (Int -> IO Int) -> Int -> IO Int
validate handler order
  | digest < 0 = handler digest
  | otherwise = return digest
  where
    digest = checksum 20000 order
{-# NOINLINE validate #-}

checksum :: Int -> Int -> Int
checksum 0 !total = total
checksum left !total = checksum (left - 1) ((31 * total + left) `rem` 1000003)
{-# NOINLINE checksum #-}

-- The handler waits in a register.
sumOrFail :: (Int -> IO Int) -> [Int] -> IO Int
sumOrFail handler = go 0
  where
    go !total [] = return total
    go !total (x : rest)
      | total < 0 = handler x
      | otherwise = go ((31 * total + x) `rem` 1000003) rest
{-# NOINLINE sumOrFail #-}
