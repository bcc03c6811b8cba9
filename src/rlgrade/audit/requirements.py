"""What the audit requires of a project. Each function gives one line of its table."""

import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from rlbase.errors import GraderError
from rlbase.sandbox.backends import Sandbox
from rlbase.temporary import temporary_folder
from rlgrade.assessment.claims import has_words, read_sections
from rlgrade.audit.bench import Bench, Benches
from rlgrade.audit.recording import record
from rlgrade.audit.variants import Wrong, first_stage_touched, right_variants
from rlgrade.course import MODEL, REPORT, Project
from rlgrade.grading.grader import Grader
from rlgrade.intake import read_submission
from rlgrade.judge.answers import Recorded
from rlgrade.judge.stages import stage_checks, unprovoked_names
from rlgrade.notebooks.notebook import headings
from rlgrade.results import StageResult

# Fixed, so that the plain audit gives one result.
SEED = "audit"
# Seeds that share a worker share its compiled programs.
SEEDS_PER_WORKER = 10
Progress = Callable[[str], None]


@dataclass
class Line:
    what: str
    total: int
    problems: list[str]

    @classmethod
    def of(cls, what: str, problems: Iterable[str | None]) -> "Line":
        """From an entry for each thing examined: None, or what is wrong with it."""
        entries = list(problems)
        return cls(what, len(entries), [problem for problem in entries if problem])


def solutions(project: Project) -> dict[str, str]:
    return {"solution": (project.model_submission / MODEL).read_text("utf-8")} | right_variants(project)


def right_ones_pass(project: Project, benches: Benches, progress: Progress) -> Line:
    def examine(bench: Bench, item: tuple[str, str]) -> str | None:
        with bench.alone(item[1]):
            stuck = bench.first_not_passed(None) or bench.first_not_passed(SEED)
            names = [] if stuck else unprovoked_names(project, bench.inputs(None))
        progress(f"right  {item[0]}")
        return f"{item[0]}: {_described(stuck) if stuck else f'shows signs of {names}'}" if stuck or names else None

    what = "Right solutions pass, public and hidden, and show no sign of a mistake"
    return Line.of(what, benches.map(examine, solutions(project).items()))


def no_false_alarms(project: Project, benches: Benches, seeds: list[str], progress: Progress) -> Line:
    def alarm(bench: Bench, name: str, seed: str) -> str | None:
        stuck = bench.first_not_passed(seed)
        progress(f"seed   {seed}  {name}{'  FALSE ALARM' if stuck else ''}")
        return f"{name} with --seed {seed}: {_described(stuck)}" if stuck else None

    def examine(bench: Bench, item: tuple[str, str, list[str]]) -> list[str | None]:
        name, source, some_seeds = item
        with bench.alone(source):
            return [alarm(bench, name, seed) for seed in some_seeds]

    groups = [seeds[start : start + SEEDS_PER_WORKER] for start in range(0, len(seeds), SEEDS_PER_WORKER)]
    runs = [(name, source, group) for group in groups for name, source in solutions(project).items()]
    alarms = chain.from_iterable(benches.map(examine, runs))
    return Line.of(f"Right solutions pass with {len(seeds)} new hidden seeds", alarms)


def template_fails(project: Project, benches: Benches) -> Line:
    template = (project.template / MODEL).read_text("utf-8")
    (results,) = benches.map(lambda bench, source: list(bench.use(source).stages(None)), [template])
    problems = (None if s.status == "not_implemented" else f"stage {s.stage} is {s.status}" for s in results)
    return Line.of("The template's stages are not implemented", problems)


def wrong_ones_fail(project: Project, benches: Benches, wrong: dict[str, Wrong], progress: Progress) -> Line:
    def examine(bench: Bench, name: str) -> str | None:
        variant = wrong[name]
        bench.use(source := variant.source(project))
        first = min(first_stage_touched(project, source), variant.stage)
        for inputs, seed in (("public", None), ("hidden", SEED)):
            stuck = bench.first_not_passed(seed, first)
            if not stuck or (stuck.stage, stuck.status) != (variant.stage, "fail"):
                return f"{name}, {inputs}: should fail stage {variant.stage}; {_described(stuck)}"
            names = [finding.mistake for finding in stuck.findings if finding.mistake]
            if names != ([variant.mistake] if variant.mistake else []):
                return f"{name}, {inputs}: should be named {variant.mistake}, and is named {names}"
            # Other inputs can show the same fault to an earlier check.
            if seed is None and stuck.checks.get(variant.check) != "fail":
                return f"{name}, {inputs}: should fail {variant.check}; {_described(stuck)}"
        progress(f"wrong  stage {variant.stage}  {name:<42}{variant.mistake or '(no name)'}")
        return None

    named = sum(bool(variant.mistake) for variant in wrong.values())
    what = f"Wrong solutions fail at their stage, public and hidden, {named} of them by name"
    return Line.of(what, benches.map(examine, wrong))


def checks_can_fail(project: Project, wrong: dict[str, Wrong]) -> Line:
    checks = [check for stage in range(len(project.settings.stages)) for check in stage_checks(project, stage + 1)]
    failed = {variant.check for variant in wrong.values()}
    problems = (None if check.clause and check.name in failed else check.name for check in checks)
    return Line.of("Checks state a clause and are failed by a wrong solution", problems)


def diagnoses_are_reached(project: Project, wrong: dict[str, Wrong]) -> Line:
    reached = {variant.mistake for variant in wrong.values()}
    return Line.of("Mistakes are named for a wrong solution", (None if m in reached else m for m in project.mistakes))


def hints_and_lessons_exist(project: Project) -> Line:
    lessons = project.folder.glob("lessons/*.ipynb")
    sections = {f"{lesson.stem}#{heading}" for lesson in lessons for heading in headings(lesson.read_bytes())}
    problems: list[str | None] = []
    for name, mistake in project.mistakes.items():
        lacks = "words" if not (has_words(mistake.what) and has_words(mistake.hint)) else None
        lacks = lacks if mistake.lesson in sections else f"its lesson, {mistake.lesson}"
        problems.append(lacks and f"{name} lacks {lacks}")
    key = project.answer_key()
    for name, claim in read_sections((project.template / REPORT).read_text("utf-8")).items():
        if claim.options:
            entry = key.get(name, {})
            complete = entry.get("answer") in claim.options and has_words(entry.get("hint", ""))
            problems.append(None if complete else f"claim {name} lacks an answer or a hint")
    return Line.of("Mistakes have a hint and a lesson, and claims an answer and a hint", problems)


def recording_is_fresh(project: Project) -> Line:
    what, recorded = "Recorded answers are fresh", Recorded(project).answers
    with temporary_folder() as scratch:
        copy = shutil.copytree(project.model_submission, scratch / "submission")
        try:
            fresh = json.loads(record(project, copy, lambda step: None).text())["answers"]
        except GraderError as error:
            return Line.of(what, [str(error)])
    stale = (None if _same(fresh.get(q), recorded.get(q)) else f"`rlgrade record`: {q}" for q in fresh | recorded)
    return Line.of(what, stale)


def model_submission_is_accepted(project: Project) -> Line:
    limits = project.settings.limits
    submission = read_submission(project.model_submission, project, limits)
    result = Grader(project, SEED, Sandbox("none"), limits).grade("model", "model", submission)
    problems = [None if c.verdict == "accept" else f"{name}: {c.next_step}" for name, c in result.criteria.items()]
    return Line.of("The model submission's criteria are accepted", problems or [result.problem])


def _described(stage: StageResult | None) -> str:
    if stage is None:
        return "it passes every stage"
    return f"stage {stage.stage} is {stage.status}: " + "\n".join(finding.message for finding in stage.findings)


def _same(one: Any, other: Any) -> bool:
    """Up to the last digit that the oracle rounds to, which can differ between machines."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return bool(np.isclose(one, other, rtol=0, atol=2e-5, equal_nan=True))
    return bool(one == other)
