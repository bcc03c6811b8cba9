"""Choosing the functions that make a tool's decisions: rlkit's own rules, or those that a learner wrote.

The rules in `rlkit.rules` solve the course's exercises, so a handout lacks those of its projects. rlkit imports no
grader. It reaches a learner's functions through an entry point that the grader declares.
"""

from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from rlbase.errors import UsageError
from rlbase.source import Source, ToolContext

ENTRY_POINT_GROUP = "rlkit.course"
RULES_FOLDER = Path(__file__).with_name("rules")
# A module, or any other object, with the functions of one module of `rlkit.rules`.
Rules = Any


@dataclass(frozen=True)
class RuleSet:
    """The functions that one tool needs. Learners write them in `project`, in `stages` or else in all of its stages."""

    project: str
    stages: tuple[int, ...] | None = None

    def load(self, implementation: str | Path | Rules | None = None) -> Rules:
        """Return the functions that `implementation` names. One that holds functions itself is returned as it is."""
        if implementation is None or isinstance(implementation, str | Path):
            return self.source(implementation).module()
        return implementation

    def source(self, implementation: str | Path | None = None, context: ToolContext | None = None) -> Source:
        """Return the code of the functions: by default rlkit's own, and the learner's where those are absent.

        `implementation` is a file, "starter" or "solution". A learner's functions have to pass the project's public
        checks, or else this raises Unfinished.
        """
        context = context or ToolContext()
        choice = str(implementation) if implementation else None
        if context.load_functions:
            return context.load_functions(choice)
        own_rules = RULES_FOLDER / f"{self.project.replace('-', '_')}.py"
        if not choice and own_rules.is_file():
            return Source(str(own_rules), own_rules.read_bytes(), imports_neighbours=False)
        return learners_source(self.project, choice, self.stages, context.course)


EVALUATION = RuleSet("parallel-evaluation")
PROMOTION = RuleSet("policy-promotion")
COMPARISON = RuleSet("learning-loop", stages=(6,))
MULTIAGENT = RuleSet("multi-agent")


def learners_source(project: str, choice: str | None, stages: tuple[int, ...] | None, course: Path | None) -> Source:
    """Have the grader find a learner's functions for `project` and check them, and return their code."""
    for entry_point in metadata.entry_points(group=ENTRY_POINT_GROUP, name="functions"):
        source: Source = entry_point.load()(project, choice, stages, course)
        return source
    raise UsageError("A learner's functions are checked by rlgrade, which is not fully installed. Install it again.")
