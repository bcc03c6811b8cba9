"""A game against an opponent who moves at random. A win returns 1 and a loss 0, so the mean is the win rate.

Players take 1, 2 or 3 stones in turn, and whoever takes the last one wins.
Observation: the pile modulo 4, one-hot. Actions 0 to 2 take 1 to 3.
"""

import argparse
import json
import random

from rlkit import Actor

parser = argparse.ArgumentParser()
parser.add_argument("--weights", required=True)
parser.add_argument("--episode", type=int, required=True)
options = parser.parse_args()
act, world = Actor.in_episode(options.weights, options.episode), random.Random(options.episode)

pile, our_turn, moves = world.randint(5, 12), world.random() < 0.5, 0
while pile > 0:
    pile -= 1 + act([pile % 4 == rest for rest in range(4)]) if our_turn else world.randint(1, 3)
    our_turn, moves = not our_turn, moves + our_turn
print(json.dumps({"reward": int(not our_turn), "length": moves}))
