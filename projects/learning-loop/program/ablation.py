"""The ablation: training once for each λ, task and seed, and storing and showing those runs."""

import io
import os
import platform
import time
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from rlbase.files import write_atomically
from rlbase.pages.figures import Chart, Series
from rlbase.pages.sections import Section, table
from rlbase.progress import progress_bar
from rlgrade.gradebook.tables import csv_text
from rlgrade.judge.failure import Failure
from rlgrade.judge.session import Session
from rlkit.compare.scores import Episodes, Ranges

from .implementation import Pool, call

RANGES: Ranges = {"pole": (0, 100), "swing": (0, 1)}
# A run's λ, task and seed.
Key = tuple[float, str, int]
Arrays = dict[str, np.ndarray]


@dataclass
class Plan:
    """The values of λ to try, the seeds of each, and the length of a run."""

    lambdas: list[float]
    seeds: list[int]
    updates: int


@dataclass
class Training:
    """All runs of an ablation. One that raised has no entry in `runs`. One that diverged has NaN returns."""

    plan: Plan
    hardware: str
    seconds: float = 0
    runs: dict[Key, Arrays] = field(default_factory=dict)
    episodes: Episodes = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def finished(self, lam: float, task: str) -> list[Arrays]:
        """Return the runs of this λ and task that neither raised nor diverged."""
        return [run for key, run in self.runs.items() if key[:2] == (lam, task) and np.isfinite(run["returns"]).all()]


def label(lam: float) -> str:
    """Return the name by which a value of λ is compared, as if it were an algorithm."""
    return f"λ = {lam:g}"


def train(pool: Pool, plan: Plan) -> Training:
    """Train every run of the plan on the workers. A run that fails is recorded, and stops no other."""

    def one_run(session: Session, key: Key) -> Arrays | Failure:
        lam, task, seed = key
        try:
            seen = call(session, "train", "training", task=task, lam=lam, seed=seed, updates=plan.updates)
        except Failure as failure:
            return failure
        return dict(seen.value)

    # In every worker, so that starting PyTorch is no part of the training time.
    found, *_ = pool.map(lambda session, _: call(session, "environment", "starting PyTorch"), range(pool.count))
    machine = f"{platform.system()} {platform.machine()} with {os.cpu_count()} CPUs, no GPU"
    training = Training(plan, f"{machine}; {pool.count} at once, one thread each; PyTorch {found['torch'].text()}")
    keys = list(product(plan.lambdas, RANGES, plan.seeds))
    started = time.perf_counter()
    causes: dict[str, list[str]] = {}
    with progress_bar("Training", len(keys)) as advance:
        for (lam, task, seed), run in zip(keys, pool.map(one_run, keys), strict=True):
            if not isinstance(run, Failure):
                training.runs[lam, task, seed] = run
            returns = [np.nan] if isinstance(run, Failure) else run["returns"].tolist()
            rows = [(task, str(seed), value if np.isfinite(value) else None) for value in returns]
            training.episodes.setdefault(label(lam), []).extend(rows)
            if not np.isfinite(returns).all():
                cause = run.summary if isinstance(run, Failure) else "The parameters stopped being finite."
                causes.setdefault(cause, []).append(f"{label(lam)}, {task}, seed {seed}")
            advance()
    training.seconds = time.perf_counter() - started
    for cause, (first, *others) in causes.items():
        more = f", and {len(others)} more" if others else ""
        training.failures.append(f"Failed: {first}{more}. {cause}")
    return training


def keep(out: Path, training: Training) -> None:
    """Write scores.csv, ranges.csv and runs.npz into `out`."""
    rows = [
        [name, task, seed, "" if score is None else f"{score:g}"]
        for name, episodes in training.episodes.items()
        for task, seed, score in episodes
    ]
    write_atomically(out / "scores.csv", csv_text([["algorithm", "task", "seed", "score"], *rows]))
    ranges = [[task, str(low), str(high)] for task, (low, high) in RANGES.items()]
    write_atomically(out / "ranges.csv", csv_text([["task", "low", "high"], *ranges]))
    arrays = {
        f"{lam:g}/{task}/{seed}/{name}": array
        for (lam, task, seed), run in training.runs.items()
        for name, array in run.items()
    }
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, schema=1, **arrays)
    write_atomically(out / "runs.npz", content.getvalue())


def sections(training: Training, smoothing: int) -> list[Section]:
    """Return the page's sections on the learning curves and on the budgets."""
    plan = training.plan
    window = min(smoothing, plan.updates)
    totals = {
        name: f"{sum(int(run[name]) for run in training.runs.values()):,}"
        for name in ("interactions", "evaluation_interactions", "updates")
    }
    budgets = [
        ["Interactions", f"{totals['interactions']} in training, {totals['evaluation_interactions']} in evaluation"],
        ["Updates", f"{totals['updates']}, at {plan.updates} a run"],
        ["Wall time", f"{training.seconds:.1f} s"],
        ["Hardware", training.hardware],
    ]
    design = (
        f"Only λ differs. Each value has the seeds {plan.seeds[0]} to {plan.seeds[-1]} on each task. A run scores the "
        "mean return of its last policy, with sampled actions, in an environment apart from training's."
    )
    raw = (
        "Beside this page, runs.npz has each run's raw curves and last rollouts, and scores.csv each episode's return."
    )
    return [
        *(_curves(training, task, window) for task in RANGES),
        Section(
            "What it took", [design, raw], tables=[table("Budgets of all runs together", ["Budget", "Spent"], budgets)]
        ),
    ]


def _curves(training: Training, task: str, window: int) -> Section:
    returns, losses, rows = [], [], []
    for lam in training.plan.lambdas:
        runs = training.finished(lam, task)
        if not runs:
            continue
        curve = np.mean([run["curve_returns"] for run in runs], axis=(0, 2))
        raw = np.mean([run["value_losses"] for run in runs], axis=0)
        smooth = np.convolve(raw, np.full(window, 1 / window), "valid")
        returns.append(Series(label=label(lam), x=runs[0]["curve_updates"].tolist(), y=curve.tolist()))
        losses.append(Series(label=label(lam), x=list(range(window, len(raw) + 1)), y=smooth.tolist()))
        rows.append([label(lam), str(len(runs)), f"{curve[-1]:.3g}", f"{raw.mean():.3g}"])
    if not rows:
        return Section(f"Task: {task}", ["No run finished."])
    smoothed = f"a moving mean of {window} updates" if window > 1 else "not smoothed"
    text = "Each curve is the mean of the runs that finished. Each λ sets its critic other targets: rank by return."
    charts = [
        Chart(title=f"Return on {task}, not smoothed", x_label="update", y_label="evaluation return", series=returns),
        Chart(title=f"Loss on {task}, {smoothed}", x_label="update", y_label="value loss", series=losses),
    ]
    columns = ["Algorithm", "Runs that finished", "Last return", "Mean value loss"]
    return Section(f"Task: {task}", [text], charts, [table("Return beside loss", columns, rows)])
