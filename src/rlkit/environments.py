"""What an episode is played in, and all about it that can change a reward."""

import hashlib
import io
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from rlbase import aliases
from rlbase.errors import UsageError
from rlkit import corridor
from rlkit.episode import CORRIDOR
from rlkit.libraries import imported_by, packages_of

# All of rlkit that an episode's sandbox has.
RUNTIME = [Path(__file__).with_name(f"{name}.py") for name in ("__init__", "corridor", "episode", "network")]
RUNTIME += [Path(aliases.__file__).with_name(f"{name}.py") for name in ("__init__", "aliases")]
MAX_SCRIPT_MB = 64
# Caches and frozen artifacts hold this, so a new value orphans them all. Change it only if rewards change in a way
# that `rules_for` cannot confine to the policies concerned.
RUNNER_VERSION = "e623c0d3a484916c"


@dataclass
class Environment:
    """`name` is "corridor", a Gymnasium id, or the path of a script.

    A script gets `arguments`, and finds `files` beside itself. `version` stands for whatever else it depends on.
    """

    name: str
    horizon: int | None = None
    wrappers: Sequence[str] = ()
    arguments: Sequence[str] = ()
    files: Sequence[str | Path] = ()
    version: str = ""

    def __post_init__(self) -> None:
        self.name = CORRIDOR if str(self.name).lower() == CORRIDOR else str(self.name)
        for part in ("wrappers", "arguments", "files"):
            if isinstance(given := getattr(self, part), str | Path):
                raise UsageError(f"The {part} are a list, such as [{str(given)!r}].")
        if self.horizon is not None and not (isinstance(self.horizon, int) and self.horizon >= 1):
            raise UsageError(f"A horizon is an int of at least 1, not {self.horizon!r}.")
        if self.is_script and (self.horizon or self.wrappers):
            raise UsageError("A script sets its own horizon and wrappers. Give them to it as arguments.")
        if not self.is_script and (self.arguments or self.files):
            raise UsageError(f"Arguments and files are for a script, whose name ends in .py, and not for {self.name}.")
        if self.name == CORRIDOR and self.wrappers:
            raise UsageError("Wrappers are for a Gymnasium environment.")
        paths = [Path(path) for path in (self.name, *self.files)] if self.is_script else []
        if missing := [path for path in paths if not path.is_file()]:
            raise UsageError(f"There is no file {missing[0]}.")
        if len({path.name for path in paths}) < len(paths):
            raise UsageError("A script and its files go into one folder, so each needs a name of its own.")
        if sum(path.stat().st_size for path in paths) > MAX_SCRIPT_MB * 2**20:
            raise UsageError(f"{self.name} and its files are larger than the limit of {MAX_SCRIPT_MB} MB.")
        # Read once, so that an edit cannot fall between the key and the episode.
        self.contents = {path.name: path.read_bytes() for path in paths}

    @property
    def is_script(self) -> bool:
        return self.name.lower().endswith(".py")

    @property
    def bounds(self) -> tuple[float, float] | None:
        return corridor.bounds(self.horizon) if self.name == CORRIDOR else None

    @property
    def settings(self) -> dict[str, Any]:
        """What the episode itself is told."""
        return {
            "name": Path(self.name).name if self.is_script else self.name,
            "script": self.is_script,
            "horizon": self.horizon,
            "wrappers": list(self.wrappers),
            "arguments": [str(argument) for argument in self.arguments],
            "version": self.version,
        }

    def rules_for(self, distribution: str) -> dict[str, bool]:
        """The runner's rules that bear on such a policy here and are newer than RUNNER_VERSION, for a cache key."""
        return {"clipped": True} if distribution == "gaussian" and not self.is_script else {}

    @cached_property
    def script_digest(self) -> str:
        return _digest([part for name in sorted(self.contents) for part in (name.encode(), self.contents[name])])

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        if self.is_script or self.name == CORRIDOR:
            return tuple(sorted({"numpy", *packages_of(imported_by(self.contents))}))
        # Gymnasium imports the module that an id such as "ale_py:Pong-v4" names.
        modules = [module.partition(".")[0] for module in self.name.split(":")[:-1]]
        return tuple(sorted({"numpy", "gymnasium", *packages_of(modules)}))


def versions(libraries: tuple[str, ...]) -> dict[str, str]:
    """Read anew each time: a trainer or a cluster's worker can outlast an upgrade, and its next sandbox gets that."""
    try:
        found = {name: metadata.version(name) for name in libraries}
    except metadata.PackageNotFoundError as error:
        raise UsageError(
            f"This needs {error.name}. Next: run `{sys.executable} -m pip install {error.name}`."
        ) from None
    return {"python": "{}.{}".format(*sys.version_info), "rlkit": RUNNER_VERSION, **found}


@cache
def runtime_digest() -> str:
    """A digest of the runner's source, which all the workers of a cluster have to share."""
    return _digest([file.read_bytes().replace(b"\r\n", b"\n") for file in RUNTIME])[:16]


@cache
def runtime_archive() -> bytes:
    """Compiled, since each episode would otherwise compile it again."""
    import py_compile

    from rlbase.temporary import temporary_folder

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive, temporary_folder() as folder:
        for file in RUNTIME:
            name, compiled = f"{file.parent.name}/{file.name}", f"{folder}/compiled"
            py_compile.compile(str(file), compiled, name, doraise=True)
            archive.write(compiled, f"{name}c")
    return content.getvalue()


def _digest(parts: list[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
