"""Your evidence: one function for each task of assessments/parallel-evaluation.md.

A task takes `model`, which is your my_model.py, `conditions`, a dict, and `lab`, which is
projects/parallel-evaluation/probes/lab.py. It returns a dict of the shape given in its docstring, made of dicts, lists,
arrays and numbers. Do not round the numbers. Extra keys are kept, and not judged.

Take every value from `conditions` and call the model through `model`: grading runs each task again with other
policies, seeds and list lengths.
"""

from typing import Any

import numpy as np

Conditions = Evidence = dict[str, Any]


def failures(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    """Task 1. Evaluate each policy twice, through one cache, which is a dict of your own from key to outcome.

    lab.play(logits, seed, crash_after) gives an outcome. Episode i has the seed model.episode_seed(root, i).
    Give model.cache_key the logits as the weights, as bytes.
    In both passes, model.episodes_to_run says what to play.

    conditions: policies (a list of logits), root, episodes, crash_after, bounds
    {
        "policies": [                     # one for each policy, in order
            {"rewards": (episodes,),      # None for a crash
             "crashes": number,
             "counted": {"mean", "low", "high"},    # 95%, of the scores of all episodes
             "dropped": {"mean", "low", "high"},    # 95%, of the completed ones alone
             "ran_again": number},        # episodes played in the second pass
            ...
        ],
    }
    """
    raise NotImplementedError


def peeking(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    """Task 2. Stream k is lab.stream(seed + k, chance, length). Its bounds are 0 and 1.

    With a chance of 0.5, look at both intervals after every, 2 * every, ... scores. One misses if 0.5 is outside it.
    Then, for each of the chances, find where each stream stops, with its length as the budget.

    conditions: seed, streams, length, every, alpha, chances, width
    {
        "t_interval": {
            "first_misses": (streams,),   # the number of scores at the first look that misses, or None
            "rate": number,               # the share of streams that ever miss
        },
        "sequence": the same, for the confidence sequence,
        "stops": [{"episodes": (streams,), "mean": number}, ...],    # one for each chance, in order
    }
    """
    raise NotImplementedError
