"""`rlkit.doctor`: examining a trainer from Python."""

import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from rlbase.errors import UsageError
from rlbase.files import out_folder
from rlbase.formats import explain
from rlbase.temporary import temporary_folder
from rlkit.probes.examination import examine
from rlkit.probes.page import write_page
from rlkit.probes.report import Report
from rlkit.probes.settings import DEFAULT_STEPS, Settings
from rlkit.probes.task import Observations
from rlkit.probes.trainer import Trainer, TrainerError

CALL_FUNCTION = """
import pickle, sys
with open(sys.argv[1], "rb") as file:
    train = pickle.load(file)
env_id, steps, seed = sys.argv[2:]
del sys.argv[1:]
train(env_id, int(steps), int(seed))
"""


def doctor(
    train: Callable[[str, int, int], object] | Sequence[str],
    *,
    steps: int = DEFAULT_STEPS,
    actions: Literal["discrete", "continuous", "both"] = "discrete",
    observations: Observations = "one-hot",
    gamma: float | None = None,
    allow: Iterable[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    patience: float = 60,
    out: str | Path | None = None,
) -> Report:
    """Examine a trainer, and return the report. The options are those of `rlgrade doctor`.

    `train` is a function of `(env_id, steps, seed)`, or a command as a list of words. Each run has a process of its
    own. Raises TrainerError if the trainer crashes, hangs or never steps, and UsageError for a wrong option.
    """
    allowed = [allow] if isinstance(allow, str) else list(allow)
    settings = checked_settings(
        steps=steps,
        actions=actions,
        observations=observations,
        gamma=gamma,
        allow=allowed,
        seed=seed,
        jobs=jobs,
        patience=patience,
    )
    folder = None if out is None else out_folder(Path(out))
    if isinstance(train, str):
        raise UsageError('Give a function, or the command as a list of words, such as ["python", "train.py", "{env}"].')
    if callable(train):
        with temporary_folder() as scratch:
            command = _command_that_calls(train, scratch)
            # The function's module and its imports have to be found as they are here.
            python_path = [str(Path(entry).absolute()) for entry in sys.path]
            report = examine(Trainer(command, settings.patience, python_path), settings)
    else:
        report = examine(Trainer([str(word) for word in train], settings.patience), settings)
    if folder:
        write_page(None, folder, report)
    if report.problem:
        raise TrainerError(report.problem)
    return report


def checked_settings(**options: Any) -> Settings:
    """Return the settings, or raise UsageError with what is wrong with them."""
    try:
        return Settings(**options)
    except ValidationError as error:
        raise UsageError(explain(error)) from None


def _command_that_calls(train: Callable[[str, int, int], object], folder: Path) -> list[str]:
    if not find_spec("gymnasium"):
        raise UsageError("The probes need Gymnasium in this Python. Install it with `make envs`.")
    import cloudpickle  # Gymnasium brings it. Unlike pickle, it can send a function that a notebook defined.

    file = folder / "train.pickle"
    try:
        file.write_bytes(cloudpickle.dumps(train))
    except Exception as error:
        raise UsageError(
            f"The function cannot be sent to another process: {error}. Create that object inside the function."
        ) from error
    return [sys.executable, "-c", CALL_FUNCTION, str(file), "{env}", "{steps}", "{seed}"]
