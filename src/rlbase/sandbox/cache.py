"""Where a user's own runs keep compiled programs. A submission that is being graded never sees it."""

import os
import platform
import shutil
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

VARIABLE = "RLGRADE_CACHE"
MAX_MB = 100


def own_cache() -> dict[str, str]:
    """Return the environment variable that tells a worker where to keep compiled programs.

    The default folder is emptied once it passes MAX_MB. A folder that the user names in RLGRADE_CACHE is theirs to
    clean, and an empty name turns the cache off.
    """
    if VARIABLE in os.environ:
        named = os.environ[VARIABLE]
        return {VARIABLE: str(Path(named).resolve()) if named else ""}
    # Machines that share a home folder need not share an instruction set.
    folder = user_cache_path("rlgrade", appauthor=False) / f"compiled-on-{platform.node()}"
    with suppress(OSError):
        if sum(file.stat().st_size for file in folder.glob("*/*")) > MAX_MB * 2**20:
            shutil.rmtree(folder)
        folder.mkdir(parents=True, exist_ok=True)
        return {VARIABLE: str(folder)}
    return {}
