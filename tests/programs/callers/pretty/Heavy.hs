module Heavy (source) where

import Common
import Prettyprinter
import Prettyprinter.Render.String (renderString)

source :: Term -> Int
source = length . renderString . layoutSmart defaultLayoutOptions . code
  where
    code (Name n) = pretty 'x' <> pretty n
    code (Call n arguments) = pretty 'f' <> pretty n <> align (tupled (map code arguments))
{-# NOINLINE source #-}
