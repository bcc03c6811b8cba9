"""The environment that episodes are played in, with everything about it that can change a reward."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from rlbase.errors import UsageError
from rlkit import corridor
from rlkit.evaluation.episode import CORRIDOR
from rlkit.evaluation.libraries import imported_by, packages_of
from rlkit.evaluation.runtime import RUNNER_VERSION, digest_of

MAX_SCRIPT_MB = 64
PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


@dataclass
class Environment:
    """An environment and its options. `name` is "corridor", a Gymnasium id, or the path of a script.

    A script gets `arguments`, and finds `files` beside itself. `version` is any text, and stands for whatever else the
    environment depends on: another one misses the cache.
    """

    name: str
    horizon: int | None = None
    wrappers: Sequence[str] = ()
    arguments: Sequence[str] = ()
    files: Sequence[str | Path] = ()
    version: str = ""

    def __post_init__(self) -> None:
        self.name = CORRIDOR if str(self.name).lower() == CORRIDOR else str(self.name)
        self._check_options()
        # Read once, so that an edit cannot fall between making the cache key and playing the episode.
        self.contents = self._read_script() if self.is_script else {}

    def _check_options(self) -> None:
        for part in ("wrappers", "arguments", "files"):
            given = getattr(self, part)
            if isinstance(given, str | Path):
                raise UsageError(f"The {part} are a list, such as [{str(given)!r}].")
        if self.horizon is not None and not (isinstance(self.horizon, int) and self.horizon >= 1):
            raise UsageError(f"A horizon is an int of at least 1, not {self.horizon!r}.")
        if self.is_script and (self.horizon or self.wrappers):
            raise UsageError("A script sets its own horizon and wrappers. Give them to it as arguments.")
        if not self.is_script and (self.arguments or self.files):
            raise UsageError(f"Arguments and files are for a script, whose name ends in .py, and not for {self.name}.")
        if self.name == CORRIDOR and self.wrappers:
            raise UsageError("Wrappers are for a Gymnasium environment.")

    def _read_script(self) -> dict[str, bytes]:
        """Return the content of the script and of its files, by their names."""
        paths = [Path(path) for path in (self.name, *self.files)]
        if missing := [path for path in paths if not path.is_file()]:
            raise UsageError(f"There is no file {missing[0]}.")
        if len({path.name for path in paths}) < len(paths):
            raise UsageError("A script and its files go into one folder, so each needs a name of its own.")
        if sum(path.stat().st_size for path in paths) > MAX_SCRIPT_MB * 2**20:
            raise UsageError(f"{self.name} and its files are larger than the limit of {MAX_SCRIPT_MB} MB.")
        return {path.name: path.read_bytes() for path in paths}

    @property
    def is_script(self) -> bool:
        """Whether the environment is a Python script of the user's own."""
        return self.name.lower().endswith(".py")

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The lowest and highest possible return, which only the corridor knows."""
        return corridor.bounds(self.horizon) if self.name == CORRIDOR else None

    @property
    def settings(self) -> dict[str, Any]:
        """The options as plain data, which each episode is given and each cache key holds."""
        return {
            "name": Path(self.name).name if self.is_script else self.name,
            "script": self.is_script,
            "horizon": self.horizon,
            "wrappers": list(self.wrappers),
            "arguments": [str(argument) for argument in self.arguments],
            "version": self.version,
        }

    def runner_changes(self, distribution: str) -> dict[str, bool]:
        """Return the changes since RUNNER_VERSION that bear on a policy with this action distribution, for its key."""
        return {"clipped": True} if distribution == "gaussian" and not self.is_script else {}

    @cached_property
    def script_digest(self) -> str:
        """A digest of the names and contents of the user's script and its files."""
        parts = []
        for name, content in sorted(self.contents.items()):
            parts += [name.encode(), content]
        return digest_of(parts)

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        """The installed packages that an episode imports, by the names that pip knows."""
        if self.is_script or self.name == CORRIDOR:
            return tuple(sorted({"numpy", *packages_of(imported_by(self.contents))}))
        # Gymnasium imports the module that an id such as "ale_py:Pong-v4" names.
        modules = [module.partition(".")[0] for module in self.name.split(":")[:-1]]
        return tuple(sorted({"numpy", "gymnasium", *packages_of(modules)}))


def versions(libraries: tuple[str, ...]) -> dict[str, str]:
    """Return the versions of Python, of the runner and of these libraries.

    They are read anew each time, because a trainer or a cluster's worker can outlast an upgrade, and its next sandbox
    then gets the new version.
    """
    try:
        found = {name: metadata.version(name) for name in libraries}
    except metadata.PackageNotFoundError as error:
        raise UsageError(
            f"This needs {error.name}. Next: run `{sys.executable} -m pip install {error.name}`."
        ) from None
    return {"python": PYTHON_VERSION, "rlkit": RUNNER_VERSION, **found}
