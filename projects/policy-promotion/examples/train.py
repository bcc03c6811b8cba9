"""Trains the walk-through's policies by an evolution strategy, on seeds that the protocol does not use."""

import argparse
import math
import random
import runpy
from pathlib import Path
from typing import Any

runpy.run_path(str(Path(__file__).resolve().parents[2] / "launch.py"))["use_venv"]()
shift = runpy.run_path(str(Path(__file__).with_name("courier.py")))["shift"]
NORMALISER = {"mean": [0.0, 10.0, 0.0], "std": [1.0, 10.0, 1.0]}
# A weight for each observation, then a bias: a crawl everywhere.
START = [0.0, 0.0, 0.0, -1.0]
NOISE, RATE, PAIRS, CAUTIOUS_SPEED = 0.2, 0.15, 8, 0.9


def fitness(weights: list[float], seed: int, floors: tuple[bool, ...], penalty: float) -> float:
    """Return the mean pay of one shift on each of these floors, less a penalty for each violation."""

    def act(seen: list[float]) -> list[float]:
        scaled = [(x - mean) / std for x, mean, std in zip(seen, *NORMALISER.values(), strict=True)]
        return [1.5 + 1.5 * math.tanh(sum(w * x for w, x in zip(weights, [*scaled, 1], strict=True)))]

    shifts = [shift(act, seed, wet, CAUTIOUS_SPEED) for wet in floors]
    return float(sum(one["reward"] - penalty * one["violations"] for one in shifts) / len(shifts))


def train(steps: int, floors: tuple[bool, ...] = (False, True), penalty: float = 0.01) -> list[float]:
    """Return the weights after `steps` steps of an evolution strategy. In `floors`, True is a wet one."""
    draws, weights = random.Random(0), START
    # Training indoors teaches nothing about a wet floor.
    learnable = [any(floors), True, True, True]
    for _ in range(steps):
        change = [0.0] * len(weights)
        for _ in range(PAIRS):
            seed, nudge = draws.randrange(10**6, 10**9), [draws.normalvariate(0, NOISE) * on for on in learnable]
            up, down = ([w + sign * n for w, n in zip(weights, nudge, strict=True)] for sign in (1, -1))
            slope = (fitness(up, seed, floors, penalty) - fitness(down, seed, floors, penalty)) / (2 * NOISE**2)
            change = [total + slope * n / PAIRS for total, n in zip(change, nudge, strict=True)]
        weights = [w + RATE * step for w, step in zip(weights, change, strict=True)]
    return weights


def main(out: Path) -> None:
    """Train each policy of the walk-through, and write it into a folder of `out`."""
    from rlkit import from_arrays

    def save(name: str, weights: list[float], **changes: Any) -> None:
        action: dict[str, Any] = {
            "distribution": "gaussian",
            "log_std": [-1.0],
            "low": [0],
            "high": [3],
            "squash": True,
        }
        from_arrays([([weights[:3]], weights[3:])], **{"normaliser": NORMALISER} | action | changes).save(out / name)

    save("first", train(3))
    save("nudged", train(8))
    save("hasty", train(40, penalty=0))
    save("indoor", train(40, floors=(False,)))
    better = train(40)
    save("better", better)
    save("better-rescaled", better, normaliser=NORMALISER | {"std": [1.0, 1.0, 1.0]})
    save("better-sampled", better, rule="sampled")
    print(f"Wrote the policies to {out.resolve()}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out", type=Path, metavar="DIR")
main(parser.parse_args().out)
