"""Your evidence, for the task of assessments/multi-agent.md.

It takes `model`, which is your my_model.py, `conditions`, a dict, and `lab`, which is
projects/multi-agent/probes/lab.py. It returns a dict of the shape given in its docstring, made of dicts, lists, arrays,
numbers and text. Do not round the numbers. Extra keys are kept, and not judged.

Take every value from `conditions` and call the model through `model`: grading runs it again with other seeds, sizes and
worlds.
"""

from typing import Any

import jax
import numpy as np

Conditions = Evidence = dict[str, Any]


def dilemma(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    """Task 1. For each of the two sharings and each seed, lab.train(model, world, sharing, seed, updates) gives logits.

    Play `episodes` fresh episodes of those with model.play_episode, in lab.commons(model, world). An agent's yield is
    what it truly harvests in an episode, on average.

    A seed's gap is the team's yield under the second sharing minus that under the first. Give the mean gap, with
    Student's two-sided interval over the seeds at the level 1 - alpha.

    conditions: seeds, updates, episodes, sharings, alpha, world (a dict: agents, capacity, regrowth, horizon)
    {
        "arms": [                         # one for each sharing, in order
            {"logits": (seeds, agents, capacity + 1, 2), "yields": (seeds, agents)},
            ...
        ],
        "gap": {"mean": number, "low": number, "high": number},
    }
    """
    raise NotImplementedError
