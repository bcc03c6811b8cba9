"""Lets the course's scripts be run with any `python3`: one that lacks the packages hands over to `.venv`."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

COURSE = Path(__file__).resolve().parents[1]


def launch(arguments: "list[str]") -> None:
    missing = [name for name in ("rlgrade", "jax", "numpy", "psutil", "pydantic", "typer") if not find_spec(name)]
    if not missing:
        from rlgrade.cli import main

        main(arguments, course=COURSE)
    python = COURSE / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if python.exists() and Path(sys.prefix).resolve() != (COURSE / ".venv").resolve():
        command = [str(python), *sys.argv]
        if os.name == "nt":  # There, exec returns to the shell before the new program ends.
            sys.exit(subprocess.call(command))
        os.execv(python, command)
    print(f"This Python lacks {', '.join(missing)}.", file=sys.stderr)
    print(
        f"Next: run `make setup` in {COURSE}, or there `python3 -m venv .venv` and `pip install -e .`", file=sys.stderr
    )
    sys.exit(2)
