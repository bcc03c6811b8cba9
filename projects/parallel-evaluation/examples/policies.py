"""Writes a small policy for each example, from NumPy arrays. Their weights are chosen, not trained."""

import argparse
import runpy
from pathlib import Path

runpy.run_path(str(Path(__file__).resolve().parents[2] / "launch.py"))["use_venv"]()


def main(out: Path) -> None:
    """Write each policy into a folder of `out`."""
    import numpy as np

    from rlkit import from_arrays

    policies = {
        "corridor": from_arrays([([[0, 0, 0], [0.4, 0.9, 1.3]], None)], rule="sampled"),
        "cartpole": from_arrays([([[0, 0, 0, 0], [0, 0, 1, 0.02]], None)]),
        "pendulum": from_arrays([([[0, -2, -0.4]], None)], distribution="gaussian", low=[-2], high=[2], squash=True),
        "recommender": from_arrays([(np.hstack([np.eye(3), -0.6 * np.eye(3)]), None)]),
        "inventory": from_arrays([([[-1]], [11])], distribution="gaussian", low=[0], high=[20]),
        "game": from_arrays([(2 * np.eye(3, 4, 1), None)], rule="sampled"),
    }
    for name, policy in policies.items():
        policy.save(out / name)
    print(f"Wrote {', '.join(policies)} to {out.resolve()}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out", type=Path, metavar="DIR")
main(parser.parse_args().out)
