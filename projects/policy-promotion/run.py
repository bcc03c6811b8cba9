"""A registry that binds a policy to its evidence. Run with --help for the commands."""

import runpy
import sys
from pathlib import Path

course = Path(__file__).resolve().parents[2]
runpy.run_path(str(course / "projects" / "launch.py"))["launch"](["run", "policy-promotion", *sys.argv[1:]])
