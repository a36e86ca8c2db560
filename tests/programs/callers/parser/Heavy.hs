-- <name key=1 other=word>
module Heavy (tag) where

import Common
import Text.Parsec

tag :: Monad m => Parser m Int
tag = do
  token' '<'
  title <- name
  attributes <- many $ do
    key <- name
    token' '='
    value <- integer <|> fmap length name
    return $! length key + value
  token' '>'
  return $! length title + sum attributes
{-# NOINLINE tag #-}
