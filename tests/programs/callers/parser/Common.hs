-- Tokens. The grammar is polymorphic in its base monad, as pandoc's and ShellCheck's are.
module Common (Parser, name, integer, token') where

import Data.Char (digitToInt)
import Data.List (foldl')
import Text.Parsec

type Parser = ParsecT String ()

name :: Monad m => Parser m String
name = many1 (letter <|> oneOf "-.") <* spaces

integer :: Monad m => Parser m Int
integer = foldl' (\n d -> 10 * n + digitToInt d) 0 <$> many1 digit <* spaces

token' :: Monad m => Char -> Parser m ()
token' c = char c >> spaces
