"""Prints the table. Name parts to run only those."""

import sys
import tempfile
from pathlib import Path

from benchmarks import (
    beside_nbgrader,
    bulk,
    cluster,
    compare,
    compilation,
    deep_rl,
    edits,
    kept_equality,
    language_models,
    learner,
    learning_loop,
    multi_agent,
    parallel_evaluation,
    policy_promotion,
    similarity,
)
from benchmarks.meter import Floor
from benchmarks.table import HEADER, Row

PARTS = {
    "learner": learner.rows,
    "edits": edits.rows,
    "new-project-edits": edits.new_project_rows,
    "kept-equality": kept_equality.rows,
    "bulk": bulk.rows,
    "bulk-variants": bulk.variant_rows,
    "compilation": compilation.rows,
    "cluster": cluster.rows,
    "size": bulk.class_size_rows,
    "nbgrader": beside_nbgrader.rows,
    "learning-loop": learning_loop.rows,
    "compare": compare.rows,
    "cartpole": parallel_evaluation.cartpole_rows,
    "parallel-evaluation": parallel_evaluation.rows,
    "stopping": parallel_evaluation.stopping_rows,
    "policy-promotion": policy_promotion.rows,
    "promotion-gate": policy_promotion.gate_rows,
    "bounded-gate": policy_promotion.bounded_rows,
    "simple-spread": multi_agent.simple_spread_rows,
    "multi-agent": multi_agent.rows,
    "monitor": multi_agent.monitor_rows,
    "deep-rl": deep_rl.result_rows,
    "deep-rl-cost": deep_rl.cost_rows,
    "deep-rl-luck": deep_rl.luck_rows,
    "language-models": language_models.small_model_rows,
    "language-models-real": language_models.real_model_rows,
    "similarity": similarity.detection_rows,
    "similarity-speed": similarity.speed_rows,
}


def main(chosen: list[str]) -> None:
    if unknown := [name for name in chosen if name not in PARTS]:
        sys.exit(f"There is no part named {', '.join(unknown)}. The parts are: {', '.join(PARTS)}.")
    floor = Floor()
    print(HEADER, flush=True)
    for name in chosen or PARTS:
        with tempfile.TemporaryDirectory(prefix="rlgrade-bench-") as folder:
            for row in PARTS[name](floor, Path(folder)):
                print(row, flush=True)
    if floor.seconds:
        print(Row("B", floor.seconds, "seconds"))


if __name__ == "__main__":
    main(sys.argv[1:])
