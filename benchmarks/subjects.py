"""The trainers on which the doctor is measured and tested: right ones, and copies with one fault each."""

import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TRAINERS = Path(__file__).with_name("trainers")
ARGUMENTS = ["--env-id", "{env}", "--total-timesteps", "{steps}", "--seed", "{seed}"]


@dataclass
class Subject:
    """A trainer's command, the doctor's options for it, and the fault that it has, if any."""

    name: str
    command: list[str]
    options: dict[str, Any] = field(default_factory=dict)
    expect: str | None = None


def script(file: Path, *arguments: str, python: str = sys.executable) -> list[str]:
    """Return the command that runs a trainer's file."""
    return [python, str(file), *arguments, *ARGUMENTS]


def faulty_copies(faults: Path, folder: Path) -> dict[str, Subject]:
    """Write each copy that the file `faults` describes into `folder`, and return them by name."""
    subjects = {}
    for name, fault in tomllib.loads(faults.read_text("utf-8")).items():
        source = faults.with_name(fault["trainer"]).read_text("utf-8")
        if source.count(fault["old"]) != 1:
            raise ValueError(f"The text that {name} replaces has to occur once in {fault['trainer']}.")
        copy = folder / f"{name}.py"
        copy.write_text(source.replace(fault["old"], fault["new"]), "utf-8")
        options = {key: fault[key] for key in ("actions", "gamma") if key in fault}
        subjects[name] = Subject(name, script(copy), options, fault["expect"])
    return subjects
