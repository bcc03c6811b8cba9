"""Verifies the set-up, or with --submission DIR makes and previews your evidence. Run with --help for the options."""

import runpy
import sys
from pathlib import Path

course = Path(__file__).resolve().parents[1]
runpy.run_path(str(course / "projects" / "launch.py"))["launch"](["assess", *sys.argv[1:]])
