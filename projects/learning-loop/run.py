"""An ablation of GAE's λ, or with `compare` the statistics of your own runs. Run with --help for the options."""

import runpy
import sys
from pathlib import Path

course = Path(__file__).resolve().parents[2]
runpy.run_path(str(course / "projects" / "launch.py"))["launch"](["run", "learning-loop", *sys.argv[1:]])
