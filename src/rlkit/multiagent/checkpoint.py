"""Storing a run's whole state in one safetensors file, which is replaced atomically."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialised

from rlbase.errors import UsageError
from rlbase.files import write_atomically
from rlkit.multiagent.recipe import Recipe
from rlkit.multiagent.training import Training

FILE = "checkpoint.safetensors"
VERSION = "1"


def save(out: Path, recipe: Recipe, training: Training) -> None:
    """Write the run's checkpoint into `out`."""
    arrays = {f"learners/{name}": np.ascontiguousarray(array) for name, array in training.learners.items()}
    arrays |= {f"curves/{name}": np.array(curve, float) for name, curve in training.curves.items()}
    rest = {name: getattr(training, name) for name in ("parameters", "log", "alerts")}
    texts = {"schema": VERSION, "run": json.dumps(_identity(recipe, training.seed)), "state": json.dumps(rest)}
    write_atomically(out / FILE, serialised(arrays | {"rates": training.rates}, texts))


def load(out: Path, recipe: Recipe, seed: int) -> Training | None:
    """Return the run that is stored in `out`, or None. Raises UsageError if it is damaged, or is another run."""
    file = out / FILE
    if not file.exists():
        return None
    advice = "Give another --out, or remove that folder to start again."
    try:
        with safe_open(file, "numpy") as opened:
            texts, arrays = opened.metadata() or {}, opened.get_tensors()
        if texts["schema"] != VERSION:
            raise UsageError(f"{file} has version {texts['schema']} of its format, and this rlgrade reads {VERSION}.")
        stored = json.loads(texts["run"])
        state = json.loads(texts["state"])
        rates = arrays["rates"]
    except (SafetensorError, KeyError, ValueError) as error:
        raise UsageError(f"{file} is damaged ({error}). {advice}") from None
    wanted = _identity(recipe, seed)
    if stored != wanted:
        raise UsageError(f"{out} holds another run: {_first_difference(stored, wanted)}. {advice}")

    def under(prefix: str) -> dict[str, Any]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    curves = {name: array.tolist() for name, array in under("curves/").items()}
    return Training(seed, under("learners/"), rates, curves=curves, **state)


def _identity(recipe: Recipe, seed: int) -> dict[str, Any]:
    """Return all that has to stay the same for a run to go on."""
    return {**json.loads(recipe.settings), "seed": seed, "code's digest": recipe.code_digest}


def _first_difference(stored: Any, wanted: Any, keys: tuple[str, ...] = ()) -> str:
    """Name the first setting in which two unequal identities differ, with both of its values."""
    if isinstance(stored, dict) and isinstance(wanted, dict) and stored.keys() == wanted.keys():
        key = next(key for key in stored if stored[key] != wanted[key])
        return _first_difference(stored[key], wanted[key], (*keys, key))
    return f"its {'.'.join(keys) or 'config'} is {stored!r:.200}, and yours is {wanted!r:.200}"
