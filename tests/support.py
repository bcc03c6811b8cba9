"""What several test modules use."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from rlgrade.audit.variants import edited
from rlgrade.course import Project
from rlgrade.judge.session import Session

ROOT = Path(__file__).resolve().parents[1]
PROJECT = Project(ROOT, "policy-evaluation")
SOLUTION = (PROJECT.model_submission / "my_model.py").read_text("utf-8")
TEMPLATE = (PROJECT.template / "my_model.py").read_text("utf-8")
# Stage 1 solved and the rest as stubs: quick to grade.
STAGE_ONE = SOLUTION.partition("@jax.jit\ndef log_probability")[0] + TEMPLATE.partition("# Stage 2: the collector")[2]
CRITERIA = list(PROJECT.settings.criteria)


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)


def rlgrade(*arguments, **options):
    return python("-m", "rlgrade", *arguments, **options)


def grade(path, out, *flags, **options):
    return rlgrade("grade", path, "--project", PROJECT.name, "--out", out, *flags, **options)


def results(out):
    return {file.stem: json.loads(file.read_text("utf-8")) for file in (out / "results").glob("*.json")}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def copy_submission(folder, source=PROJECT.model_submission):
    return shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)


def edit(file, *pairs):
    file.write_text(edited(file.read_text("utf-8"), list(zip(pairs[::2], pairs[1::2], strict=True))), "utf-8")


def messages(*parts):
    return "\n".join(finding["message"] for part in parts for finding in part["findings"])


class WarmSession(Session):
    """One worker for many models, which saves starting JAX for each."""

    def __init__(self, folder):
        limits = PROJECT.settings.limits.model_copy(update={"submission_seconds": 1e6})
        super().__init__(folder, PROJECT.folder / "probes", limits)
        self.models = 0

    def use(self, source):
        self.models += 1
        if self.models % 20 == 0:  # Compiled programs pile up.
            self.close()
        self.model, self._loaded = f"model_{self.models}.py", None
        write(self.code, {self.model: source})
        return self
