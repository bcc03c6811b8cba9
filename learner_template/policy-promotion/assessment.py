"""Your evidence, for the task of assessments/policy-promotion.md.

It takes `model`, which is your my_model.py, `conditions`, a dict, and `lab`, which is
projects/policy-promotion/probes/lab.py. It returns a dict of the shape given in its docstring, made of dicts, lists,
arrays, numbers and text. Do not round the numbers. Extra keys are kept, and not judged.

Take every value from `conditions` and call the model through `model`: grading runs it again with other seeds, sizes and
levels.
"""

from typing import Any

import numpy as np

Conditions = Evidence = dict[str, Any]


def errors(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    """Task 1. Trial k is lab.trial(seed + k, runs, episodes, gain, spread), and its tasks are lab.TASKS.

    by_run: model.judge_improvement of model.paired_differences of the two sides' model.run_summaries.
    by_episode: the same judgement, of the differences between the two sides' rewards, episode by episode.
    point: as by_run, under the rule "point".

    conditions: seed, trials, runs, episodes, gains, spread, alpha, margin
    {
        "gains": [                        # one for each true gain, in order
            {"by_run": {"verdicts": (trials,), "promoted": number},    # the share that pass
             "by_episode": the same,
             "point": the same},
            ...
        ],
    }
    """
    raise NotImplementedError
