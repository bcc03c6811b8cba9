"""Train many agents in one world, from a TOML config. Run with --help for the options."""

import runpy
import sys
from pathlib import Path

course = Path(__file__).resolve().parents[2]
runpy.run_path(str(course / "projects" / "launch.py"))["launch"](["run", "multi-agent", *sys.argv[1:]])
