-- A Haskell library, which host.c calls.
module Library where

import Control.Exception (evaluate)
import Foreign.C
import Work

foreign export ccall "library_work" work :: CInt -> IO CInt

work :: CInt -> IO CInt
work rounds = (+ 1) . fromIntegral <$> evaluate (spin (fromIntegral rounds) 1)
