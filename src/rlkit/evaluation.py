"""From a policy to an answer. The `model` is a my_model.py of parallel-evaluation, and makes every decision."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from rlbase.errors import UsageError
from rlbase.sandbox.backends import Backend
from rlgrade.course import Project, default_course
from rlgrade.learner.programs import checked_model
from rlkit.answer import Answer, FailedEpisode, Interval, Stopped
from rlkit.cache import Cache, default_file, open_cache
from rlkit.environments import Environment, versions
from rlkit.episode import NO_TIME_LIMIT
from rlkit.outcomes import MAX_REWARD, Outcome, Runner
from rlkit.policy import Policy, load_policy
from rlkit.sandboxed import Allowance, Place, Sandboxed

PROJECT = "parallel-evaluation"
MAX_EPISODES = 100_000
# Asking whether to stop reads every score. Past this many, it is asked a little less often, with the same result.
ASKED_AFTER_EACH = 200
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]


def no_progress(total: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


def shown_progress(total: int) -> AbstractContextManager[Callable[[], None]]:
    from rlbase.progress import progress_bar

    return progress_bar("Episodes", total, aside=True)


def evaluate(
    policy: Policy | str | Path,
    environment: Environment | str | Path,
    episodes: int = 500,
    *,
    seed: int = 0,
    bounds: tuple[float, float] | None = None,
    width: float | None = None,
    confidence: float = 0.95,
    cpus: int = 2,
    memory_mb: int = 512,
    seconds: float = 300,
    jobs: int | None = None,
    scheduler: str | None = None,
    sandbox: Backend | None = None,
    cache: str | Path | Literal[False] | None = None,
    implementation: str | None = None,
    progress: bool = False,
) -> Answer:
    """Run each episode in a new sandbox. With `width`, stop once the interval is that narrow. Raises UsageError."""
    environment = environment if isinstance(environment, Environment) else Environment(str(environment))
    evaluator = Evaluator(
        checked_model(Project(default_course(), PROJECT), implementation).module(),
        environment,
        Plan(int(episodes), int(seed), environment.bounds if bounds is None else _pair(bounds), width, confidence),
        Allowance(int(cpus), int(memory_mb), float(seconds)),
        Place(jobs, scheduler, sandbox),
        None if cache is False else Path(cache) if cache else default_file(),
        shown_progress if progress else no_progress,
    )
    return evaluator.answer(policy if isinstance(policy, Policy) else load_policy(policy))


def _pair(bounds: Any) -> tuple[float, float]:
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        raise UsageError(f"The bounds are two numbers, the lowest return and the highest, not {bounds!r}.") from None
    return low, high


@dataclass(frozen=True)
class Plan:
    episodes: int
    seed: int
    bounds: tuple[float, float] | None
    width: float | None
    confidence: float

    def __post_init__(self) -> None:
        low, high = self.bounds or (0, 1)
        needs = {
            f"from 2 to {MAX_EPISODES:,} episodes": 2 <= self.episodes <= MAX_EPISODES,
            "a seed from 0 to 2147483647": 0 <= self.seed < 2**31,
            f"bounds within ±{MAX_REWARD:g}, the lower one first": -MAX_REWARD <= low < high <= MAX_REWARD,
            "a confidence from 0.5 to 0.9999, such as 0.95": 0.5 <= self.confidence <= 0.9999,
            "a positive width": self.width is None or 0 < self.width < math.inf,
            "bounds on the return, to stop at a width": self.width is None or self.bounds,
        }
        if unmet := [need for need, met in needs.items() if not met]:
            raise UsageError(f"An evaluation needs {unmet[0]}.")

    @property
    def alpha(self) -> float:
        return round(1 - self.confidence, 12)


@dataclass
class Evaluator:
    model: Any
    environment: Environment
    plan: Plan
    allowance: Allowance
    place: Place
    cache: Path | None
    progress: Progress = no_progress

    def answer(self, policy: Policy) -> Answer:
        started, model, plan = time.monotonic(), self.model, self.plan
        # The limits and the sandbox decide which episodes fail, and failures are cached too.
        world = self.environment.settings | asdict(self.allowance)
        world |= {"confined": self.place.sandbox != "none", "software": versions(self.environment.libraries)}
        world |= self.environment.rules_for(policy.manifest.action.distribution)
        preprocessing = policy.manifest.model_dump(exclude={"weights_sha256"})
        weights, script = policy.manifest.weights_sha256.encode(), self.environment.script_digest.encode()
        seeds = [int(model.episode_seed(plan.seed, index)) for index in range(plan.episodes)]
        keys = [model.cache_key(weights, preprocessing, world, script, seed) for seed in seeds]
        runner, tally = Sandboxed(policy, self.environment, self.allowance, self.place), Tally(model, plan)
        with open_cache(self.cache) as cache:
            ran = self._gather(tally, runner, cache, seeds, keys)
        count, stopped = tally.stop or (plan.episodes, "fixed count")
        outcomes = [tally.outcomes[index] for index in range(count)]
        return Answer(
            **_estimates(model, plan, outcomes, seeds),
            episodes=count,
            stopped=stopped,
            target_width=plan.width,
            bounds=plan.bounds,
            weights_sha256=policy.manifest.weights_sha256,
            environment=world,
            sandboxes=sorted({outcome["sandbox"] for outcome in outcomes}),
            seed=plan.seed,
            ran=len(ran),
            cached=count - sum(index < count for index in ran),
            seconds=round(time.monotonic() - started, 3),
        )

    def _gather(self, tally: "Tally", runner: Runner, cache: Cache, seeds: list[int], keys: list[str]) -> list[int]:
        """Returns the episodes that had to run."""
        known, ran, sharing = cache.known(keys), list[int](), dict[str, list[int]]()
        for index, key in enumerate(keys):
            sharing.setdefault(key, []).append(index)
            if key in known:
                tally.add(index, known[key])
        if tally.is_done() or not (waiting := [int(index) for index in self.model.episodes_to_run(keys, known)]):
            return ran
        with ExitStack() as stack:
            advance = stack.enter_context(self.progress(len(waiting)))
            for index, outcome in stack.enter_context(closing(runner.outcomes((i, seeds[i]) for i in waiting))):
                cache.keep(keys[index], outcome)
                ran.append(index)
                for same in sharing[keys[index]]:
                    tally.add(same, outcome)
                advance()
                if len(ran) % (1 + len(ran) // ASKED_AFTER_EACH) == 0 and tally.is_done():
                    return ran
        tally.is_done()
        return ran


@dataclass
class Tally:
    """Outcomes as they arrive. What it decides does not depend on their order."""

    model: Any
    plan: Plan
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    finished: list[list[Any]] = field(default_factory=list)
    out_of_bounds: list[int] = field(default_factory=list)
    stop: tuple[int, Stopped] | None = None

    def add(self, index: int, outcome: Outcome) -> None:
        self.outcomes[index] = outcome
        if self.plan.bounds:
            try:
                self.finished.append([index, float(self.model.score_episodes([outcome], list(self.plan.bounds))[0])])
            except ValueError:
                self.out_of_bounds.append(index)

    def is_done(self) -> bool:
        plan, bounds = self.plan, list(self.plan.bounds or ())
        if plan.width and (
            stop := self.model.stopping_point(self.finished, bounds, plan.width, plan.episodes, plan.alpha)
        ):
            self.stop = int(stop[0]), stop[1]
            return True
        # An episode beyond the stop is no part of the answer, so it is no error until all before it are in.
        first = min(self.out_of_bounds, default=None)
        if first is not None and all(index in self.outcomes for index in range(first)):
            reward = self.outcomes[first]["reward"]
            raise UsageError(f"Episode {first} returned {reward!r}, which is outside the declared bounds {bounds}.")
        return False


def _estimates(model: Any, plan: Plan, outcomes: list[Outcome], seeds: list[int]) -> dict[str, Any]:
    failures = list(_failures(outcomes, seeds))
    bounds, failed = plan.bounds and list(plan.bounds), {failure.episode for failure in failures}
    found: dict[str, Any] = dict.fromkeys(("mean", "variance", "interval", "failure_score"))
    notes = ["Every episode failed."] * (len(failed) == len(outcomes))
    if bounds or not notes:
        scores = [float(score) for score in model.score_episodes(outcomes, bounds)]
        # A very wide target is met by the first episode, which has no variance.
        summary = model.mean_interval(scores, plan.alpha) if scores[1:] else {"mean": scores[0], "variance": None}
        if plan.width:
            low, high = (ends[-1] for ends in model.confidence_sequence(scores, bounds, plan.alpha))
        else:
            low, high = summary["low"], summary["high"]
        method: Any = "confidence sequence" if plan.width else "t-interval"
        found |= {"mean": summary["mean"], "variance": summary["variance"]}
        found["interval"] = Interval(low=low, high=high, width=high - low, confidence=plan.confidence, method=method)
        if failures:
            found["failure_score"] = score = scores[failures[0].episode]
            source = "the lower bound" if bounds else "the lowest return seen. Declare bounds to make that a fixed rule"
            notes.append(f"{len(failed)} of {len(outcomes)} episodes failed. Each counts as {score:g}, {source}.")
        if low == high:
            notes.append("All scores are equal, so the t-interval has no width. A rare bad episode can still exist.")
    if any(NO_TIME_LIMIT in failure.detail for failure in failures):
        notes.append(NO_TIME_LIMIT)
    return found | {
        "failure_counts": model.count_failures(outcomes),
        "failures": failures,
        "notes": notes,
        "rewards": [None if index in failed else outcome["reward"] for index, outcome in enumerate(outcomes)],
        "lengths": [outcome["length"] for outcome in outcomes],
        "seeds": seeds[: len(outcomes)],
    }


def _failures(outcomes: list[Outcome], seeds: list[int]) -> Iterator[FailedEpisode]:
    for index, outcome in enumerate(outcomes):
        if outcome["status"] != "ok":
            yield FailedEpisode(episode=index, seed=seeds[index], cause=outcome["status"], detail=outcome["detail"])
        elif not math.isfinite(outcome["reward"]):
            yield FailedEpisode(episode=index, seed=seeds[index], cause="nan", detail=f"returned {outcome['reward']}")
