"""A short audit of each project: all of its right solutions, and a wrong one for each stage. `make audit` is whole."""

import json
from itertools import islice

import pytest
from support import DEEP, PROJECT, PROJECTS

from rlgrade.audit import requirements
from rlgrade.audit.bench import Bench, benches
from rlgrade.audit.variants import right_variants, wrong_variants

each_project = pytest.mark.parametrize("project", PROJECTS, ids=lambda project: project.name)
SLOW_STYLES = {"chatty_script", "python_loops"}
RIGHT = [
    pytest.param(project, source, id=f"{project.name}-{name}", marks=[pytest.mark.long] if name in SLOW_STYLES else [])
    for project in PROJECTS
    for name, source in right_variants(project).items()
]


def quick_stages(project):
    """Return how many stages to run. The last of deep-rl trains for longer than the others take together."""
    return len(project.settings.stages) - (project == DEEP)


@pytest.mark.parametrize(("project", "source"), RIGHT)
def test_a_right_solution_passes_on_hidden_inputs(project, source, tmp_path):
    with Bench(project, tmp_path) as bench:
        stages = list(islice(bench.use(source).stages(requirements.SEED), quick_stages(project)))
    assert [finding.message for stage in stages for finding in stage.findings] == []
    assert [stage.status for stage in stages] == ["pass"] * quick_stages(project)


@each_project
def test_a_wrong_solution_of_each_stage_fails_there_and_gets_its_name(project):
    first_of_stage = {}
    for name, variant in wrong_variants(project).items():
        if variant.mistake:
            first_of_stage.setdefault(variant.stage, (name, variant))
    with benches(project, 1) as pool:
        line = requirements.wrong_ones_fail(project, pool, dict(first_of_stage.values()), print)
    assert (line.total, line.problems) == (len(project.settings.stages), [])


@each_project
def test_what_needs_no_worker_holds(project):
    wrong = wrong_variants(project)
    too_few = 50 if project == PROJECT else 0
    for line in (
        requirements.mistaken_forms_fail(project, seeds=[]),
        requirements.checks_can_fail(project, wrong),
        requirements.diagnoses_are_reached(project, wrong),
        requirements.hints_and_lessons_exist(project),
    ):
        assert line.total > too_few and line.problems == [], line.what


@each_project
def test_the_recorded_exercises_are_fresh(project):
    recorded = json.loads(project.exercise_recording.read_text("utf-8"))
    assert not requirements.UP_TO_ROUNDING.difference(recorded, json.loads(project.live_catalogue().recording()))
