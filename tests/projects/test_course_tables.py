"""What can be seen of the real projects without running a solution: their points, claims, mistakes and workbooks."""

import ast
import re

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PROJECT, PROJECTS, SOLUTION

from rlgrade.assessment.claims import read_sections
from rlgrade.assessment.study_key import study_key
from rlgrade.audit.variants import wrong_variants
from rlgrade.gradebook.lesson_sections import lesson_section
from rlgrade.gradebook.points.rubric import build_rubric
from rlgrade.gradebook.points.score import scheme_of
from rlgrade.judge.collection import all_checks
from rlgrade.notebooks import workbook
from rlgrade.results import PointOptions, Result

each_project = pytest.mark.parametrize("project", PROJECTS, ids=lambda project: project.name)
RUBRICS = [build_rubric(project, PointOptions()) for project in PROJECTS]


@each_project
def test_the_defaults_give_40_for_code_30_for_evidence_and_30_for_claims(project):
    rubric = build_rubric(project, PointOptions())
    evidence = sum(worth.evidence or 0 for worth in rubric.criteria.values())
    assert (sum(stage.points for stage in rubric.stages), evidence, rubric.out_of) == pytest.approx((40, 30, 100))
    assert rubric.per_verdict is None and all(stage.functions for stage in rubric.stages)


@given(st.data(), st.sampled_from(RUBRICS))
def test_no_further_passed_check_evidence_or_claim_lowers_the_points(data, rubric):
    checks = [check for stage in rubric.stages for function in stage.functions.values() for check in function]
    parts = [*checks, *rubric.criteria, *(claim for worth in rubric.criteria.values() for claim in worth.claims)]
    stored = dict.fromkeys(("project", "title", "learner", "name", "graded_at"), "") | {
        "sandbox": "none",
        "status": "graded",
    }

    def total(broken):
        stages, criteria = [], {}
        for number, stage in enumerate(rubric.stages, start=1):
            statuses = {c: "fail" if c in broken else "pass" for function in stage.functions.values() for c in function}
            stages.append({"stage": number, "title": "", "status": min(statuses.values()), "checks": statuses})
        for name, worth in rubric.criteria.items():
            holds = worth.evidence is not None and name not in broken
            held = [claim for claim in worth.claims if claim not in broken]
            criteria[name] = {"title": name, "verdict": "revise", "evidence_holds": holds, "claims_held": held}
        return scheme_of(rubric).total(Result.model_validate(stored | {"stages": stages, "criteria": criteria}))

    broken = data.draw(st.sets(st.sampled_from(parts), min_size=1))
    assert 0 <= total(broken) <= total(broken - {data.draw(st.sampled_from(sorted(broken)))}) <= 100 + 1e-9


@each_project
def test_the_template_the_settings_and_the_key_name_the_same_claims(project):
    asked, key = read_sections((project.template / "report.md").read_text("utf-8")), project.answer_key()
    assert list(asked) == [claim for criterion in project.settings.criteria.values() for claim in criterion.claims]
    assert key.keys() == {name for name, section in asked.items() if section.options}
    assert all(key[name]["answer"] in asked[name].options and key[name]["hint"] for name in key)


@each_project
def test_the_workbook_has_all_of_the_template(project):
    def definitions(source):
        return [ast.dump(node) for node in ast.parse(source).body if isinstance(node, ast.FunctionDef | ast.ClassDef)]

    book = nbformat.reads(workbook.generate(project), as_version=4)
    nbformat.validate(book)
    template = "\n".join((project.template / file).read_text("utf-8") for file in project.code_files)
    assert definitions("\n".join(c.source for c in book.cells if c.cell_type == "code")) == definitions(template)


def test_the_corridors_template_provides_state_which_earns_nothing():
    assert list(build_rubric(PROJECT, PointOptions()).stages[0].functions) == ["reset", "step"]


def test_a_slow_rollout_is_told_to_vectorise():
    advice = {check.subject.if_slow for check in all_checks(PROJECT) if check.subject.label == "rollout"}
    assert advice and all("must be vectorised" in text for text in advice)


def test_nine_in_ten_of_the_corridors_wrong_solutions_have_a_name():
    wrong = wrong_variants(PROJECT)
    assert len(wrong) > 50
    assert sum(bool(variant.mistake) for variant in wrong.values()) >= 0.9 * len(wrong)


def test_no_hint_gives_a_line_of_the_solution_away():
    words = " ".join(f"{mistake.what} {mistake.hint}" for mistake in PROJECT.mistakes.values())
    expressions = [line.partition(" = ")[2] or line.strip() for line in SOLUTION.splitlines()]
    assert [text for text in expressions if len(text) > 16 and text in words] == []


@each_project
def test_each_mistakes_section_can_be_shown_in_a_report(project):
    for link in set(map(project.lesson_link, project.mistakes.values())):
        section = lesson_section(project.course, link)
        prose = re.sub(r"<pre>.*?</pre>|<code>.*?</code>", "", section.html, flags=re.DOTALL)
        assert len(prose.split()) > 40 and "$" not in prose and "<a " not in prose and "<h2" not in prose, link


@each_project
def test_each_option_has_a_reason_for_those_who_study_alone(project):
    assert all(claim.reasons.keys() == claim.options.keys() for claim in study_key(project).claims.values())
