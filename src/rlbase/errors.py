"""The exceptions that stop a command early, each with its exit code.

A learner's mistake is none of them: the grader reports it as a finding.
"""


class Unfinished(Exception):
    """A program needs a stage that the learner has not passed: exit code 1."""


class UsageError(Exception):
    """A wrong call or unreadable input: exit code 2."""


class GraderError(Exception):
    """The grader itself failed: exit code 3, and never a verdict."""


class MachineError(GraderError):
    """The machine failed, as with a full disk or a killed process. Another try may succeed."""
