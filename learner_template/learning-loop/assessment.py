"""Your evidence: one function for each task of assessments/learning-loop.md.

A task takes `model`, which is your my_model.py, `conditions`, a dict, and `lab`, which is
projects/learning-loop/probes/lab.py. It returns a dict of the shape given in its docstring, made of dicts, lists,
arrays, numbers and text. Extra keys are kept, and not judged. A variance divides by n - 1.

Take every value from `conditions` and call the model through `model`: grading runs each task again with other
policies, seeds and list lengths.
"""

import platform
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

Conditions = Evidence = dict[str, Any]


def variance(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    """Task 1. Pull the arms of each fixed policy, with draws of your own from the seed. Then train.

    Of each pull's model.bandit_gradient, take the entry for arm 1. Both settings use the same pulls.
    The runs of model.train_bandit have the seeds seed, seed + 1 and so on.

    conditions: policies (a list of logits), pulls, noise, seed, runs, steps, learning_rate
    {
        "policies": [                     # one for each policy, in order
            {"arms": (pulls,), "rewards": (pulls,),
             "with_baseline": {"mean": number, "variance": number},         # the baseline is the expected reward
             "without_baseline": {"mean": number, "variance": number}},
            ...
        ],
        "with_baseline": {
            "chances": (runs, steps + 1),     # of arm 1, from each row of each run's logits
            "variance": number,               # of the last chance, across the runs
        },
        "without_baseline": the same,
    }
    """
    raise NotImplementedError


def resume(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    """Task 2. Train, save and go on. Then, for each piece, load into a new agent, forget the piece and go on.

    lab.Agent(seed) makes an agent, and seeds PyTorch's global generator.
    lab.advance(agent, steps)["loss"] trains it, and gives each step's loss.
    lab.forget(agent, piece) puts a piece back as a new agent has it. One piece is "nothing".

    conditions: seed, save_at, further, pieces
    {
        "unbroken": (further,),           # the losses after the save
        "forgotten": {                    # an entry for each piece
            piece: {"losses": (further,), "mean_loss": number,
                    "first_difference": the first step, from 1, whose loss is not exactly the unbroken one's, or None},
            ...
        },
    }
    """
    raise NotImplementedError


def ablation(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    """Task 3. Train once for each λ, task and seed. Summarise each λ over both tasks, on normalised scores.

    lab.train(model, task, lam, seed, updates) gives a dict with "returns", of 20 episodes in a separate environment,
    "value_losses", "interactions" and "updates". A run that diverges has NaN returns, and scores its task's low.

    conditions: lambdas, seeds, updates, ranges = {task: (low, high)}
    {
        "runs": [
            {"lam": number, "task": text, "seed": number, "returns": (20,), "interactions": number, "updates": number,
             "value_loss": the mean of its value losses},
            ...
        ],
        "summaries": [                    # one for each λ, in order
            {"failed": number, "mean": number, "median": number, "iqm": number, "interval": the IQM's, at 95%},
            ...
        ],
        "improvement": the probability that the last λ improves on the first,
        "budgets": {"interactions": number, "updates": number, "seconds": number, "hardware": text},  # all runs
    }
    """
    raise NotImplementedError
