"""The options of run.py."""

import math
from pathlib import Path
from typing import Annotated

import typer

from rlbase.errors import UsageError
from rlbase.executors import jobs_for
from rlbase.files import out_folder
from rlbase.options import Implementation, Jobs, new_app

from . import ablation, page
from .comparison import Bootstrap, compare_runs
from .implementation import workers
from .scores import read_ranges, read_scores

app = new_app()
Unchecked = Annotated[bool, typer.Option("--unchecked", help="Use functions that fail their checks, to see the harm.")]
SHARED = ("implementation", "out", "jobs", "unchecked")
MAX_LAMBDAS = 6


@app.callback(invoke_without_command=True)
def ablate(
    context: typer.Context,
    implementation: Implementation = None,
    lambdas: Annotated[str, typer.Option(metavar="A,B,...", help="The first is the baseline.")] = "0,0.5,0.9,1",
    seeds: Annotated[int, typer.Option(min=2, max=100, help="Runs for each λ and task.")] = 10,
    first_seed: Annotated[int, typer.Option(min=0, max=2**30, help="The others follow it.")] = 0,
    updates: Annotated[int, typer.Option(min=1, max=2000, help="Of each run.")] = 120,
    smoothing: Annotated[int, typer.Option(min=1, metavar="UPDATES", help="The window of the loss curves.")] = 5,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: ablation.")] = None,
    jobs: Jobs = None,
    unchecked: Unchecked = False,
) -> None:
    """Train an actor-critic with several values of GAE's λ, and write a page that compares them."""
    if context.invoked_subcommand:
        if given := [
            p.opts[0]
            for p in context.command.params
            if context.params.get(str(p.name)) != p.default and p.name not in SHARED
        ]:
            raise UsageError(f"{given[0]} is an option of the ablation, not of compare.")
        return
    plan = ablation.Plan(_lambdas(lambdas), list(range(first_seed, first_seed + seeds)), updates)
    out = out_folder(out or Path("ablation"))
    with workers(context.obj, implementation, jobs_for(jobs), () if unchecked else (2, 3, 6)) as pool:
        training = ablation.train(pool, plan)
        ablation.keep(out, training)
        comparison = compare_runs(pool, training.episodes, Bootstrap(), ablation.RANGES)
    comparison.notes += training.failures
    page.write(context.obj, out, "An ablation of GAE's λ", comparison, ablation.sections(training, smoothing))


@app.command()
def compare(
    context: typer.Context,
    scores: Annotated[Path, typer.Argument(metavar="SCORES.csv", help="With algorithm, task, seed and score.")],
    implementation: Implementation = None,
    ranges: Annotated[Path | None, typer.Option(metavar="CSV", help="Task, low and high, to normalise by.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="ALGORITHM", help="Default: the file's first.")] = None,
    failure_score: Annotated[float | None, typer.Option(help="Default: the task's lowest score.")] = None,
    confidence: Annotated[float, typer.Option(help="Of each interval, from 0.5 to 0.999.")] = 0.95,
    resamples: Annotated[int, typer.Option(min=100, max=100_000)] = 2000,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Of the resampling.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: comparison.")] = None,
    jobs: Jobs = None,
    unchecked: Unchecked = False,
) -> None:
    """Give IQM, intervals and probability of improvement for runs of your own. A higher score is better."""
    if not 0.5 <= confidence <= 0.999:
        raise UsageError("--confidence is from 0.5 to 0.999, such as 0.95.")
    if not math.isfinite(failure_score or 0):
        raise UsageError("--failure-score is a finite number.")
    earlier = context.parent.params if context.parent else {}
    episodes = read_scores(scores)
    if baseline is not None and baseline not in episodes:
        raise UsageError(f"{scores} has no algorithm {baseline!r}. It has {', '.join(map(repr, episodes))}.")
    spans = read_ranges(ranges, episodes) if ranges else None
    out, stages = (
        out_folder(Path(out or earlier["out"] or "comparison")),
        () if unchecked or earlier["unchecked"] else (6,),
    )
    with workers(
        context.obj, implementation or earlier["implementation"], jobs_for(jobs or earlier["jobs"]), stages
    ) as pool:
        bootstrap = Bootstrap(seed=seed, resamples=resamples, confidence=confidence)
        comparison = compare_runs(pool, episodes, bootstrap, spans, baseline, failure_score)
    page.write(context.obj, out, f"The runs in {scores.name}", comparison, [])


def _lambdas(text: str) -> list[float]:
    try:
        values = [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        values = []
    if not (
        2 <= len(set(map(ablation.label, values))) == len(values) <= MAX_LAMBDAS and all(0 <= v <= 1 for v in values)
    ):
        raise UsageError(f"--lambdas is 2 to {MAX_LAMBDAS} different numbers from 0 to 1, such as 0,0.9,1.")
    return values
