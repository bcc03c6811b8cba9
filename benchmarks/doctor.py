"""How often the doctor is right. Prints a row for each examination, and the totals of each part that is named."""

import argparse
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import rlkit
from benchmarks.subjects import TRAINERS, Subject, faulty_copies, script
from benchmarks.trainers.unusual import Design
from rlkit.probes.trainer import TrainerError

BLIND = TRAINERS / "blind"
# The libraries have a Python of their own, without rlgrade.
LIBRARY_PYTHON = str(Path(__file__).parents[1] / ".venv-trainers" / "bin" / "python")
CONTINUOUS = {"actions": "continuous"}


def library(file: str, algorithm: str, *more: str, **options: str) -> Subject:
    name = " ".join([Path(file).stem, algorithm, *more, *options.values()])
    return Subject(name, script(TRAINERS / file, "--algorithm", algorithm, *more, python=LIBRARY_PYTHON), options)


def right(_: Path) -> list[Subject]:
    return [
        Subject("tabular", script(TRAINERS / "tabular.py"), {"gamma": 0.99}),
        Subject("torch_ppo", script(TRAINERS / "torch_ppo.py")),
        Subject("torch_ppo continuous", script(TRAINERS / "torch_ppo.py"), CONTINUOUS | {"gamma": 0.99}),
        Subject("jax_a2c", script(TRAINERS / "jax_a2c.py"), {"gamma": 0.97}),
        Subject("actor_critic", script(BLIND / "actor_critic.py"), {"gamma": 0.99}),
        Subject("dqn", script(BLIND / "dqn.py"), {"gamma": 0.99}),
        Subject("gaussian", script(BLIND / "gaussian.py"), CONTINUOUS),
    ]


def unusual(_: Path) -> list[Subject]:
    subjects = []
    for number in range(28):
        design, command = Design.drawn(number), script(TRAINERS / "unusual.py", "--design", str(number))
        subjects.append(Subject(str(design), command, {"gamma": design.gamma}))
    return subjects


def libraries(_: Path) -> list[Subject]:
    return [
        library("sb3.py", "ppo"),
        library("sb3.py", "ppo", "--copies", "2", "--subprocess"),
        library("sb3.py", "a2c"),
        library("sb3.py", "dqn"),
        library("tianshou_trainer.py", "ppo"),
        library("tianshou_trainer.py", "dqn"),
    ]


def continuous_libraries(_: Path) -> list[Subject]:
    return [library("sb3.py", algorithm, **CONTINUOUS) for algorithm in ("sac", "ppo")]


def faults(folder: Path) -> list[Subject]:
    return list(faulty_copies(TRAINERS / "faults.toml", folder).values())


def blind_faults(folder: Path) -> list[Subject]:
    return list(faulty_copies(BLIND / "faults.toml", folder).values())


PARTS = {
    "right": right,
    "unusual": unusual,
    "libraries": libraries,
    "continuous-libraries": continuous_libraries,
    "faults": faults,
    "blind-faults": blind_faults,
}


def examined(subject: Subject, seed: int) -> tuple[str, list[str]]:
    """Return how the doctor did on a trainer, and the faults that it gave."""
    try:
        report = rlkit.doctor(subject.command, seed=seed, **subject.options)
    except TrainerError as error:
        print(error, file=sys.stderr)
        return "could not run", []
    found = [diagnosis.id for diagnosis in report.diagnoses]
    if not found:
        return report.outcome.replace("_", " "), found
    if subject.expect is None:
        return "CALLED FAULTY", found
    if found[0] == subject.expect:
        return "named", found
    return "named after another" if subject.expect in found else "found under another name", found


def main(chosen: list[str], seed: int, only: str) -> None:
    if unknown := [name for name in chosen if name not in PARTS]:
        sys.exit(f"There is no part named {', '.join(unknown)}. The parts are: {', '.join(PARTS)}.")
    for part in chosen or PARTS:
        print(f"\n| {part} | Result | Faults given | Seconds |\n|---|---|---|---|", flush=True)
        results: Counter[str] = Counter()
        seconds = []
        with tempfile.TemporaryDirectory(prefix="rlgrade-bench-") as folder:
            subjects = [subject for subject in PARTS[part](Path(folder)) if re.search(only, subject.name)]
            for subject in subjects:
                start = time.monotonic()
                result, found = examined(subject, seed)
                seconds.append(time.monotonic() - start)
                results[result] += 1
                print(f"| {subject.name} | {result} | {', '.join(found)} | {seconds[-1]:.0f} |", flush=True)
        totals = ", ".join(f"{count} {result}" for result, count in results.most_common())
        print(f"| All {len(seconds)} | {totals} | | median {statistics.median(seconds or [0]):.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seed", type=int, default=0, help="the doctor's seed")
    parser.add_argument("--only", default="", help="a regular expression for the trainers' names")
    options = parser.parse_args()
    main(options.parts, options.seed, options.only)
