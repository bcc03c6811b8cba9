"""The two ways in which a command stops early. A learner's mistake is neither: it is a finding."""


class UsageError(Exception):
    """A wrong call or unreadable input: exit code 2."""


class GraderError(Exception):
    """A failure of ours: exit code 3, and never a verdict."""
