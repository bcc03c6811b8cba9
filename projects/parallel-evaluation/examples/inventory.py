"""Thirty synthetic days of a shop. The return is the profit, from -660 to 600.

Observation: the stock. Action: one number, the units to order, which arrive at once and fill at most 20 places.
"""

import argparse
import json
import random

from rlkit import Actor

PRICE, COST, HOLDING, SHELF = 2.0, 1.0, 0.1, 20

parser = argparse.ArgumentParser()
parser.add_argument("--weights", required=True)
parser.add_argument("--episode", type=int, required=True)
parser.add_argument("--demand", type=int, default=12, help="The most that is asked for in a day.")
options = parser.parse_args()
act, world = Actor.in_episode(options.weights, options.episode), random.Random(options.episode)

stock, profit = 0, 0.0
for _ in range(30):
    ordered = min(max(round(act([stock])[0]), 0), SHELF - stock)
    sold = min(stock + ordered, world.randint(0, options.demand))
    stock += ordered - sold
    profit += PRICE * sold - COST * ordered - HOLDING * stock
print(json.dumps({"reward": round(profit, 2), "length": 30}))
