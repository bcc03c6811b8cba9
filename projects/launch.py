"""Lets the course's scripts be run with any `python3`: one that lacks the packages hands over to `.venv`."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

COURSE = Path(__file__).resolve().parents[1]


def launch(arguments: "list[str]") -> None:
    use_venv()
    from rlgrade.cli import main

    main(arguments, course=COURSE)


def use_venv() -> None:
    """Returns only if this Python has the packages."""
    missing = [name for name in ("rlgrade", "jax", "numpy", "psutil", "pydantic", "typer") if not find_spec(name)]
    if not missing:
        return
    python = COURSE / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if python.exists() and Path(sys.prefix).resolve() != (COURSE / ".venv").resolve():
        command = [str(python), *sys.argv]
        if os.name == "nt":  # There, exec returns to the shell before the new program ends.
            sys.exit(subprocess.call(command))
        os.execv(python, command)
    package = next((wheel.name for wheel in COURSE.glob("rlgrade-*.whl")), "-e .")
    by_hand = f"`{Path(sys.executable).name} -m venv .venv` and `{python.relative_to(COURSE)} -m pip install {package}`"
    print(f"This Python lacks {', '.join(missing)}. The course needs them, and Python 3.11 or newer.", file=sys.stderr)
    print(f"Next: in {COURSE}, run `make setup`, or {by_hand}.", file=sys.stderr)
    sys.exit(2)
