"""What the doctor says about each fault."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

LESSON = "docs/debugging.ipynb"
UNSEEN = (
    "No probe can see a fault that leaves the best action unchanged, such as a missing PPO clip, a wrong entropy "
    "term, poor settings or too small a network. The course's function checks cover the first two."
)


@dataclass(frozen=True)
class Fault:
    """The root cause in a sentence, where to look, and the lesson's section.

    A fault with a `cost` may be a choice. Unless it `misleads_others`, later probes still run when it is allowed.
    """

    message: str
    hint: str
    section: str
    cost: str = ""
    misleads_others: bool = True

    @property
    def lesson(self) -> str:
        """The lesson's path from the course's folder, with Jupyter's anchor for the section."""
        return f"{LESSON}#{self.section.replace(' ', '-')}"


_WORDS = tomllib.loads(Path(__file__).with_name("faults.toml").read_text("utf-8"))
FAULTS = {name: Fault(**words) for name, words in _WORDS.items()}
