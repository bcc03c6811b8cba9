"""A run's whole state in one safetensors file, which is replaced whole or not at all."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialised

from rlbase.errors import UsageError
from rlbase.files import write_atomically
from rlgrade.assessment.evidence import difference
from rlkit.multiagent.recipe import Recipe
from rlkit.multiagent.training import Training

FILE, VERSION = "checkpoint.safetensors", "1"


def save(out: Path, recipe: Recipe, training: Training) -> None:
    arrays = {f"learners/{name}": np.ascontiguousarray(array) for name, array in training.learners.items()}
    arrays |= {f"curves/{name}": np.array(curve, float) for name, curve in training.curves.items()}
    rest = {name: getattr(training, name) for name in ("parameters", "log", "alerts")}
    texts = {"schema": VERSION, "run": json.dumps(_identity(recipe, training.seed)), "state": json.dumps(rest)}
    write_atomically(out / FILE, serialised(arrays | {"rates": training.rates}, texts))


def load(out: Path, recipe: Recipe, seed: int) -> Training | None:
    if not (file := out / FILE).exists():
        return None
    advice = "Give another --out, or remove that folder to start again."
    try:
        with safe_open(file, "numpy") as opened:
            texts, arrays = opened.metadata() or {}, opened.get_tensors()
        if texts["schema"] != VERSION:
            raise UsageError(f"{file} has version {texts['schema']} of its format, and this rlgrade reads {VERSION}.")
        stored, state, rates = json.loads(texts["run"]), json.loads(texts["state"]), arrays["rates"]
    except (SafetensorError, KeyError, ValueError) as error:
        raise UsageError(f"{file} is damaged ({error}). {advice}") from None
    if stored != (ours := _identity(recipe, seed)):
        place, was, now = difference(stored, ours, "") or ("settings", "nearly the same", "not quite")
        raise UsageError(f"{out} holds another run: its {place.lstrip('.')} is {was}, and yours is {now}. {advice}")

    def under(prefix: str) -> dict[str, Any]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    curves = {name: array.tolist() for name, array in under("curves/").items()}
    return Training(seed, under("learners/"), rates, curves=curves, **state)


def _identity(recipe: Recipe, seed: int) -> dict[str, Any]:
    return {**json.loads(recipe.settings), "seed": seed, "code's digest": recipe.code_digest}
