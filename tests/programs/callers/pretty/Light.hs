module Light (lisp) where

import Common
import Prettyprinter
import Prettyprinter.Render.String (renderString)

lisp :: Term -> Int
lisp = length . renderString . layoutPretty defaultLayoutOptions . form
  where
    form (Name n) = pretty n
    form (Call n arguments) = parens (hang 1 (sep (pretty n : map form arguments)))
{-# NOINLINE lisp #-}
