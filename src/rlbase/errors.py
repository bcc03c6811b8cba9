"""The ways in which a command stops early. To the grader, a learner's mistake is none of them: it is a finding."""


class Unfinished(Exception):
    """A program needs a stage that the learner has not passed: exit code 1."""


class UsageError(Exception):
    """A wrong call or unreadable input: exit code 2."""


class GraderError(Exception):
    """A failure of ours: exit code 3, and never a verdict."""


class MachineError(GraderError):
    """A failure of the machine, such as a full disk or a killed process, which another try may not meet."""
