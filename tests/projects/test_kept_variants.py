"""For every wrong variant of every project, the check that catches it is not among those that the solution's run keeps.

`make bench PARTS=kept-equality` runs each variant both ways, which takes over an hour.
"""

from functools import cache

import pytest
from support import DEEP, LOOP, PROJECTS, write

from rlgrade.audit.variants import solution_source, wrong_variants
from rlgrade.judge.answers import Recorded
from rlgrade.learner.checking import Checking
from rlgrade.learner.commands import session_for
from rlgrade.learner.kept import inputs

CASES = [
    pytest.param(project, id=project.name, marks=[pytest.mark.long] if project in (DEEP, LOOP) else [])
    for project in PROJECTS
]


@pytest.mark.parametrize("project", CASES)
def test_no_wrong_variant_inherits_the_pass_that_would_hide_it(project, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "surroundings", cache(inputs.surroundings))  # The course is the same for each variant.
    file = write(tmp_path, {"my_model.py": solution_source(project)}) / "my_model.py"
    stages, answers = range(1, len(project.settings.stages) + 1), Recorded(project)
    with session_for(project, file) as session:
        assert {one.status for one in Checking(project, session, answers, file, stages, fresh=True).results()} == {
            "pass"
        }
    hidden, kept_any = [], False
    for name, variant in wrong_variants(project).items():
        file.write_text(variant.source(project), "utf-8")
        checking = Checking(project, session_for(project, file), answers, file, stages, fresh=False)
        standing = [group for group in checking.groups if checking.passes and checking.passes.stands(group.name)]
        hidden += [name for group in standing for check in group.checks if check.name == variant.check]
        kept_any |= bool(standing)
    assert (hidden, kept_any) == ([], True)
