module Medium (outline) where

import Common
import Prettyprinter
import Prettyprinter.Render.String (renderString)

outline :: Term -> Int
outline = length . renderString . layoutPretty defaultLayoutOptions . item
  where
    item (Name n) = fill 8 (pretty n) <+> pretty "leaf"
    item (Call n children) = vsep [pretty n <> colon, indent 2 (vsep (map item children))]
{-# NOINLINE outline #-}
