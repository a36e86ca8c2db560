-- "text with \" escapes"
module Medium (quoted) where

import Common
import Text.Parsec

quoted :: Monad m => Parser m Int
quoted = do
  _ <- char '"'
  text <- many (noneOf "\\\"" <|> (char '\\' >> anyChar))
  token' '"'
  return $! length text
{-# NOINLINE quoted #-}
