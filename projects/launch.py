"""Lets the course's scripts be run with any `python3`: one that lacks the packages hands over to `.venv`."""

import os
import platform
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

COURSE = Path(__file__).resolve().parents[1]
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)


def unsupported(version: "tuple[int, int]", system: str, machine: str) -> "str | None":
    """Return why JAX cannot be installed on such a Python and what to do about it, or None if it can be."""
    if system == "Darwin" and machine == "x86_64":
        return (
            "JAX is no longer built for Intel Macs.\nNext: work in Colab, with the project's workbook.ipynb. "
            "If this Mac has Apple silicon, this Python runs under Rosetta: install one for arm64."
        )
    if not OLDEST_PYTHON <= version <= NEWEST_PYTHON:
        found, oldest, newest = (f"{major}.{minor}" for major, minor in (version, OLDEST_PYTHON, NEWEST_PYTHON))
        return (
            f"This is Python {found}, and the course's libraries need {oldest} to {newest}.\nNext: install Python "
            f"{newest}, for instance with `uv python install {newest}`, and run `make setup PYTHON=python{newest}`."
        )
    return None


def require_supported() -> None:
    """Exit with code 2 and an explanation if JAX cannot be installed on this Python."""
    reason = unsupported((sys.version_info.major, sys.version_info.minor), platform.system(), platform.machine())
    if reason:
        print(reason, file=sys.stderr)
        sys.exit(2)


def launch(arguments: "list[str]") -> None:
    """Run the rlgrade command line on this course, in `.venv` if this Python lacks the packages."""
    use_venv()
    from rlgrade.cli import main

    main(arguments, course=COURSE)


def use_venv() -> None:
    """Return if this Python has the packages. Otherwise run the script again in `.venv`, or exit with advice."""
    missing = [name for name in ("rlgrade", "jax", "numpy", "psutil", "pydantic", "typer") if not find_spec(name)]
    if not missing:
        return
    python = COURSE / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if python.exists() and Path(sys.prefix).resolve() != (COURSE / ".venv").resolve():
        command = [str(python), *sys.argv]
        if os.name == "nt":  # There, exec returns to the shell before the new program ends.
            sys.exit(subprocess.call(command))
        os.execv(python, command)
    require_supported()
    package = next((wheel.name for wheel in COURSE.glob("rlgrade-*.whl")), "-e .")
    by_hand = f"`{Path(sys.executable).name} -m venv .venv` and `{python.relative_to(COURSE)} -m pip install {package}`"
    print(f"This Python lacks {', '.join(missing)}, which the course needs.", file=sys.stderr)
    print(f"Next: in {COURSE}, run `make setup`, or {by_hand}.", file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    require_supported()  # `make setup` runs this first, because pip's own error would be less clear.
