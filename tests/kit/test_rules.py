"""rlkit's own rules pass the checks of the projects that teach them, and keep the values that are stored."""

from importlib import import_module

import pytest
from support import ROOT

from rlgrade.course import Project
from rlgrade.learner.programs import checked_model
from rlkit.implementation import COMPARISON, EVALUATION, MULTIAGENT, PROMOTION, RULES_FOLDER
from rlkit.rules import parallel_evaluation, policy_promotion

RULE_SETS = [EVALUATION, PROMOTION, COMPARISON, MULTIAGENT]


def model_solution(rule_set):
    return checked_model(Project(ROOT, rule_set.project), "solution").module()


@pytest.mark.parametrize("rule_set", RULE_SETS, ids=lambda rule_set: rule_set.project)
def test_the_rules_pass_their_projects_checks(rule_set, tmp_path):
    """A copy is handed in as a learner's file would be, and comes back only if it passes."""
    rules = rule_set.source()
    (tmp_path / "my_model.py").write_bytes(rules.text)
    checked = checked_model(Project(ROOT, rule_set.project), str(tmp_path), rule_set.stages)
    assert checked.path == str(tmp_path / "my_model.py") and checked.text == rules.text


def test_every_module_of_rules_is_named_after_its_project():
    """A handout leaves a module out by that name."""
    modules = {file.stem for file in RULES_FOLDER.glob("[!_]*.py")}
    assert modules == {Project(ROOT, rule_set.project).name.replace("-", "_") for rule_set in RULE_SETS}
    assert all(import_module(f"rlkit.rules.{module}").__doc__ for module in modules)


def test_a_cache_and_a_registry_are_shared_with_the_model_solution():
    """The contracts allow other seeds, keys and digests. Those would miss all that run.py has stored."""
    solution = model_solution(EVALUATION)
    assert parallel_evaluation.episode_seed(7, 3) == solution.episode_seed(7, 3)
    episode = b"weights", {"b": [1.5], "a": "é"}, {"name": "corridor"}, b"script", 9
    assert parallel_evaluation.cache_key(*episode) == solution.cache_key(*episode)
    manifest = dict.fromkeys(policy_promotion.MANIFEST_FIELDS, "é") | {"kind": "inference", "horizon": {"main": 3}}
    expected = model_solution(PROMOTION).artifact_digest(b"weights", manifest)
    assert policy_promotion.artifact_digest(b"weights", manifest) == expected
