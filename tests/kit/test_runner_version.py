"""The runner's version stands for its behaviour: these episodes have these rewards.

Caches and registries trust that. If a change makes this fail, undo it, or else give the runner a new version or name
the change in `Environment.runner_changes`. Never change a reward here alone.
"""

import hashlib

import numpy as np
import pytest
from safetensors.numpy import save
from support import write

from rlkit import Environment, Policy, from_arrays
from rlkit.evaluation.runtime import RUNNER_VERSION
from rlkit.evaluation.sandboxed import Allowance, Placement, SandboxedRunner

SEEDS = [0, 1, 4_000_000_000]
SCRIPT = """
import json, sys
import numpy as np
from rlkit import Actor
actor = Actor.in_episode(sys.argv[2], int(sys.argv[4]))
print(json.dumps({"reward": sum(float(np.sum(actor([step, 1, -step]))) for step in range(4))}))
"""
NORMALISER = {"mean": [1, 0, 0], "std": [0.5, 1, 2], "clip": 1.5}
GAUSSIAN = {"distribution": "gaussian", "rule": "sampled"}


def network(inputs, outputs, activation="tanh", **options):
    hidden = np.sin(np.arange(4 * inputs)).reshape(4, inputs), [0.1, -0.2, 0.3, 0]
    return from_arrays([hidden, activation, (np.cos(np.arange(4 * outputs)).reshape(outputs, 4), None)], **options)


def recurrent():
    tensors = {"weight": np.sin(np.arange(6)).reshape(2, 3), "feedback": np.tri(2), "start": np.array([0.5, -1])}
    weights = save(tensors)
    manifest = {
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "observations": 3,
        "layers": [{"type": "recurrent", **{name: name for name in tensors}}],
        "action": {"distribution": "gaussian"},
    }
    return Policy.checked(manifest, weights)


CASES = {
    "greedy": (network(3, 2, "sigmoid"), {"name": "corridor", "horizon": 5}),
    "sampled": (from_arrays([(np.zeros((2, 3)), [0, 0.5])], rule="sampled"), {"name": "corridor"}),
    "masked": (network(3, 4, "relu", rule="sampled", mask=[True, False, True, True]), None),
    "clipped": (network(3, 2, **GAUSSIAN, log_std=[0, -1], low=[-1, -1], high=[1, 0], normaliser=NORMALISER), None),
    "squashed": (network(3, 1, "sigmoid", **GAUSSIAN, log_std=[0], low=[2], high=[5], squash=True), None),
    "recurrent": (recurrent(), None),
    "discrete": (network(4, 2, rule="sampled"), {"name": "CartPole-v1"}),
    "continuous": (network(2, 1, **GAUSSIAN, log_std=[1]), {"name": "MountainCarContinuous-v0", "horizon": 10}),
}
# By the runner's version and its later changes. The first release gave all that have no change.
REWARDS = {
    "e623c0d3a484916c": {
        "greedy": [0.99, 0.98, 0.99],
        "sampled": [0.97, 0.96, 0.99],
        "masked": [8.0, 6.0, 10.0],
        "clipped": [1.19617304, -1.97368297, -1.8159339],
        "squashed": [13.77768908, 13.39671183, 13.26988439],
        "recurrent": [1.74400438, 1.74400438, 1.74400438],
        "discrete": [18.0, 19.0, 22.0],
    },
    "e623c0d3a484916c clipped": {"continuous": [-0.88926736, -0.81637381, -0.84719157]},
}


def play(case, folder):
    policy, options = CASES[case]
    environment = Environment(**options) if options else Environment(write(folder, {"a.py": SCRIPT}) / "a.py")
    outcomes = dict(SandboxedRunner(policy, environment, Allowance(), Placement()).outcomes(enumerate(SEEDS)))
    return environment, [outcomes[index]["reward"] for index in range(len(SEEDS))]


@pytest.mark.parametrize("case", CASES)
def test_fixed_episodes_have_the_rewards_of_this_version(case, tmp_path):
    environment, rewards = play(case, tmp_path)
    changes = environment.runner_changes(CASES[case][0].manifest.action.distribution)
    version = " ".join([RUNNER_VERSION, *changes])
    assert rewards == pytest.approx(REWARDS[version][case], rel=1e-6)
