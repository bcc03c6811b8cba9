"""Evaluate a policy, with each episode in a sandbox of its own. Run with --help for the options."""

import atexit
import gc
import runpy
import sys
from pathlib import Path

# A cached evaluation is nearly all imports, and the collector would spend a fifth of its time on their objects.
gc.set_threshold(30_000)
atexit.register(gc.freeze)

course = Path(__file__).resolve().parents[2]
runpy.run_path(str(course / "projects" / "launch.py"))["launch"](["run", "parallel-evaluation", *sys.argv[1:]])
