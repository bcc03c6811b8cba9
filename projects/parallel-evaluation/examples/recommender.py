"""A synthetic session of recommendations. The return is the number of clicks, from 0 to 20.

Observations: the user's liking for each of three topics, then how tired they are of each. Actions: a topic to show.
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

liking, tired, clicks = [world.random() for _ in range(3)], [0.0] * 3, 0
for _ in range(20):
    shown = act(liking + tired)
    clicks += world.random() < liking[shown] * (1 - tired[shown])
    tired = [0.7 * level + 0.3 * (topic == shown) for topic, level in enumerate(tired)]
print(json.dumps({"reward": clicks, "length": 20}))
