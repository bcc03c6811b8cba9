"""Starting a worker's process. This imports little, so that a command can do it before its own slow imports."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from rlbase.files import Files, write_files
from rlbase.sandbox.cache import own_cache
from rlbase.sandbox.processes import THREAD_VARIABLES, end_process
from rlbase.temporary import temporary_folder
from rlgrade.judge.withheld import listed_in_settings, withheld_modules
from rlgrade.worker import PRELOAD_VARIABLE
from rlgrade.worker.importing import WITHHELD_VARIABLE

# The course's public library. It travels wherever the engine does, and the engine never imports it.
KIT = Path(__file__).parents[2] / "rlkit"
BASE = KIT.with_name("rlbase")
RULES = KIT / "rules"
# From a command, its job's folder and the modules to hide, to the confined command and its whole environment.
Confinement = Callable[[list[str], Path, list[str]], tuple[list[str], dict[str, str]]]


class Launch:
    """A new worker process, with its own folder. It imports the probes and `preload`, and then waits for a request."""

    def __init__(
        self, probes: Path, files: Files | None = None, confine: Confinement | None = None, preload: Sequence[str] = ()
    ) -> None:
        with ExitStack() as stack:
            self.job = stack.enter_context(temporary_folder())
            self.scratch = self.job / "scratch"
            _stage(self.job, probes)
            self.add(files or {})
            argv = [sys.executable, "-u", "-X", "utf8", "-P", "-m", "rlgrade.worker"]
            # Worked out here, so that no way of starting a worker can leave it out.
            withheld = withheld_modules(probes.parent)
            if confine:
                argv, env = confine(argv, self.job, withheld)
            else:
                env = dict(os.environ) | own_cache()
            env[WITHHELD_VARIABLE] = " ".join(withheld)
            env[PRELOAD_VARIABLE] = " ".join(preload)
            env |= dict.fromkeys(THREAD_VARIABLES, "1") | {"PYTHONHASHSEED": "0", "RLGRADE_SCRATCH": str(self.scratch)}
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self.job / "runtime"), env.get("PYTHONPATH")]))
            self.output = stack.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            self.process = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.output,
                env=env,
                cwd=self.scratch,
                start_new_session=True,
            )
            stack.callback(end_process, self.process)
            self.close = stack.pop_all().close

    def add(self, files: Files) -> None:
        """Put a submission's files where the worker can read them."""
        write_files(self.job / "submission", files)


class SpareWorker:
    """An unconfined worker that is started before it is needed. Each one serves a single run of the checks."""

    def __init__(self) -> None:
        self._waiting: Launch | None = None

    def prepare(self, probes: Path, preload: Sequence[str] = ()) -> None:
        """Start a worker that imports the modules in `preload`, unless one is waiting already."""
        if not self._waiting and probes.parent.is_dir():
            self._waiting = Launch(probes, preload=preload)

    def take(self) -> Launch | None:
        """Hand over the waiting worker, or return None if there is none or it has died."""
        if self._waiting and self._waiting.process.poll() is not None:
            self.close()
        launch, self._waiting = self._waiting, None
        return launch

    def close(self) -> None:
        """End the waiting worker, if there is one."""
        if self._waiting:
            self._waiting.close()
        self._waiting = None


def _stage(job: Path, probes: Path) -> None:
    """Copy in all that the worker may see of the engine and the project. rlkit's rules are left out.

    A project without probes gets stock ones.
    """
    engine = Path(__file__).parents[1]
    runtime = job / "runtime"
    bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(engine / "worker", runtime / "rlgrade" / "worker", ignore=bytecode)
    shutil.copy(engine / "__init__.py", runtime / "rlgrade")
    shutil.copytree(BASE, runtime / BASE.name, ignore=bytecode)
    shutil.copytree(KIT, runtime / KIT.name, ignore=shutil.ignore_patterns("__pycache__", RULES.name))
    if not (probes / "__init__.py").is_file():
        uses_jax = "jax" in listed_in_settings(probes.parent, "libraries")
        probes = engine / "worker" / "stock_probes" / ("for_jax" if uses_jax else "plain")
    shutil.copytree(probes, runtime / "rlgrade_probes", ignore=bytecode)
    (job / "scratch").mkdir()
