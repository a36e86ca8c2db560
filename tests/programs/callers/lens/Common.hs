-- The world of a small strategy game, its lenses, and actions on it.
module Common where

import Control.Lens
import Control.Monad (when)
import Control.Monad.State.Strict
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map

data Point = Point {_x :: !Int, _y :: !Int}
data Unit = Unit {_position :: !Point, _health :: !Int}
data Team = Team {_units :: !(Map Int Unit), _gold :: !Int}
data World = World {_teams :: !(Map Int Team), _score :: !Int}

x :: Lens' Point Int
x = lens _x (\p new -> p {_x = new})

y :: Lens' Point Int
y = lens _y (\p new -> p {_y = new})

position :: Lens' Unit Point
position = lens _position (\u new -> u {_position = new})

health :: Lens' Unit Int
health = lens _health (\u new -> u {_health = new})

units :: Lens' Team (Map Int Unit)
units = lens _units (\t new -> t {_units = new})

gold :: Lens' Team Int
gold = lens _gold (\t new -> t {_gold = new})

teams :: Lens' World (Map Int Team)
teams = lens _teams (\w new -> w {_teams = new})

score :: Lens' World Int
score = lens _score (\w new -> w {_score = new})

type Game = StateT World IO

newWorld :: World
newWorld = World (Map.fromList [(t, team t) | t <- [0 .. 3]]) 0
  where
    team t = Team (Map.fromList [(u, Unit (Point u t) 100) | u <- [0 .. 23]]) 500

everyUnit :: Traversal' World Unit
everyUnit = teams . traversed . units . traversed

award :: Int -> Game ()
award points = score %= \s -> (s * 31 + points) `mod` 1000003

walk :: Monad m => Int -> StateT Point m ()
walk step = do
  column <- x <%= \v -> (v + step) `mod` 64
  when (even column) $ y %= \v -> (v + 1) `mod` 64

-- Leaves no update pending inside the maps.
settle :: Game ()
settle = use (to (sumOf (everyUnit . health))) >>= award
