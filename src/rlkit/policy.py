"""The policy format: safetensors weights, and a manifest that says what to do with them. Nothing in it is code."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from safetensors import SafetensorError
from safetensors.numpy import load, save

from rlbase.errors import UsageError
from rlbase.formats import Versioned, explain
from rlkit.network import ACTIVATIONS, MANIFEST, WEIGHTS, Actor

MAX_MB = {MANIFEST: 4, WEIGHTS: 256}
TENSORS = {"linear": ("weight",), "recurrent": ("weight", "feedback", "start")} | dict.fromkeys(ACTIVATIONS, ())
Positive = Annotated[float, Field(gt=0)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Layer(Part):
    """Each field but `type` is the name of a tensor."""

    type: str
    weight: str | None = None
    bias: str | None = None
    feedback: str | None = None
    start: str | None = None

    @field_validator("type")
    @classmethod
    def _supported(cls, name: str) -> str:
        if name.lower() not in TENSORS:
            raise ValueError(f"the layer {name!r} is not supported, only {', '.join(TENSORS)}")
        return name.lower()


class Normaliser(Part):
    mean: list[float]
    std: list[Positive]
    clip: Positive | None = None


class Action(Part):
    distribution: Literal["categorical", "gaussian"] = "categorical"
    rule: Literal["greedy", "sampled"] = "greedy"
    mask: list[bool] | None = None
    log_std: list[float] | None = None
    low: list[float] | None = None
    high: list[float] | None = None
    squash: bool = False

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        gaussian = self.distribution == "gaussian"
        faults = {
            "a mask is for a categorical action": gaussian and self.mask,
            "the mask allows no action": self.mask is not None and not any(self.mask),
            "log_std, low, high and squash need the distribution 'gaussian'": not gaussian
            and any((self.log_std, self.low, self.high, self.squash)),
            "a sampled gaussian needs log_std": gaussian and self.rule == "sampled" and not self.log_std,
            "low and high come together, and squash needs them": bool(self.low or self.squash) != bool(self.high)
            or bool(self.low) != bool(self.high),
            "low is above high": any(a > b for a, b in zip(self.low or [], self.high or [], strict=False)),
        }
        if found := [fault for fault, holds in faults.items() if holds]:
            raise ValueError(found[0])
        return self


class Manifest(Versioned, Part):
    kind: Literal["inference", "checkpoint"] = "inference"
    weights_sha256: Annotated[str, AfterValidator(str.lower)]
    observations: PositiveInt
    normaliser: Normaliser | None = None
    layers: list[Layer]
    action: Action = Action()


@dataclass(frozen=True)
class Policy:
    """It holds bytes, so a trainer that goes on cannot alter it."""

    manifest: Manifest
    weights: bytes

    @classmethod
    def checked(cls, manifest: Any, weights: bytes, where: str = "The policy") -> Self:
        try:
            policy = cls(Manifest.model_validate(manifest), weights)
            if hashlib.sha256(weights).hexdigest() != policy.manifest.weights_sha256:
                raise ValueError(f"{WEIGHTS} is half-written or changed: its SHA-256 is not the manifest's")
            _check_shapes(policy.manifest, load(weights))
        except ValidationError as error:
            raise UsageError(f"{where}: {explain(error)}.") from None
        except (SafetensorError, KeyError, TypeError) as error:
            raise UsageError(f"{where}: {WEIGHTS} is not safetensors of NumPy's number types ({error}).") from None
        except ValueError as error:
            raise UsageError(f"{where}: {error}.") from None
        return policy

    @property
    def files(self) -> dict[str, bytes]:
        """In the order in which to write them."""
        return {WEIGHTS: self.weights, MANIFEST: self.manifest.model_dump_json(indent=1).encode() + b"\n"}

    def actor(self, seed: int = 0) -> Actor:
        return Actor(self.manifest.model_dump(), self.weights, seed)

    def save(self, folder: str | Path) -> None:
        from rlbase.files import write_atomically

        for name, content in self.files.items():
            write_atomically(Path(folder, name), content)


def load_policy(path: str | Path) -> Policy:
    """From its folder, or either of its files."""
    folder = Path(path).parent if Path(path).name in MAX_MB else Path(path)
    if not folder.is_dir():
        export = " Pickle is never read: export it with rlkit.from_torch or rlkit.from_jax." * folder.is_file()
        raise UsageError(f"{path} is not a policy, which is a folder with {MANIFEST} and {WEIGHTS}.{export}")
    for name, megabytes in MAX_MB.items():
        if not (folder / name).is_file():
            raise UsageError(f"{folder} has no {name}.")
        if (folder / name).stat().st_size > megabytes * 2**20:
            raise UsageError(f"{folder / name} is larger than the limit of {megabytes} MB.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{folder / MANIFEST} is not JSON: {error}.") from None
    return Policy.checked(manifest, (folder / WEIGHTS).read_bytes(), str(folder))


def from_arrays(layers: Sequence[Any], normaliser: dict[str, Any] | None = None, **action: Any) -> Policy:
    """Each layer is an activation's name, or (weight, bias) with a row of the weight for each output."""
    tensors: dict[str, np.ndarray] = {}
    described: list[dict[str, str]] = []
    for place, layer in enumerate(layers):
        if isinstance(layer, str):
            described.append({"type": layer})
            continue
        arrays = _linear_arrays(place, layer)
        tensors |= {f"{place}.{part}": array for part, array in arrays.items()}
        described.append({"type": "linear"} | {part: f"{place}.{part}" for part in arrays})
    if not tensors:
        raise UsageError("The policy has no linear layer.")
    weights = save(tensors)
    manifest = {
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "observations": next(iter(tensors.values())).shape[-1],
        "normaliser": normaliser and _listed(normaliser),
        "layers": described,
        "action": _listed(action),
    }
    return Policy.checked(manifest, weights)


def _linear_arrays(place: int, layer: Any) -> dict[str, np.ndarray]:
    with suppress(TypeError, ValueError):
        given = zip(("weight", "bias"), layer, strict=True)
        arrays = {part: np.ascontiguousarray(array, float) for part, array in given if array is not None}
        if np.ndim(arrays.get("weight", 0)) == 2:
            return arrays
    raise UsageError(f"Layer {place} should be an activation's name, or a pair: a weight matrix, and a bias or None.")


def _listed(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in values.items()}


def _check_shapes(manifest: Manifest, tensors: dict[str, np.ndarray]) -> None:
    def require(what: str, got: tuple[int, ...], wanted: tuple[int, ...]) -> None:
        if got != wanted:
            raise ValueError(f"{what} has the shape {got}, and should have {wanted}")

    size = manifest.observations
    for part in ("mean", "std") if manifest.normaliser else ():
        require(f"the normaliser's {part}", np.shape(getattr(manifest.normaliser, part)), (size,))
    for place, layer in enumerate(manifest.layers):
        needed, named = TENSORS[layer.type], layer.model_dump(exclude={"type"}, exclude_none=True)
        if named.keys() - ({"bias"} if needed else set()) != set(needed):
            raise ValueError(f"layer {place}, {layer.type}, takes {', '.join(needed) or 'no tensors'}")
        if missing := [name for name in named.values() if name not in tensors]:
            raise ValueError(f"{WEIGHTS} has no tensor {missing[0]!r}")
        if odd := [name for name in named.values() if not tensors[name].size or np.iscomplexobj(tensors[name])]:
            raise ValueError(f"the tensor {odd[0]!r} is empty or complex")
        rows = len(np.atleast_1d(tensors[named["weight"]])) if needed else size
        shapes = {"weight": (rows, size), "bias": (rows,), "feedback": (rows, rows), "start": (rows,)}
        for part, name in named.items():
            require(f"the tensor {name!r}", tensors[name].shape, shapes[part])
        size = rows
    for part in ("mask", "log_std", "low", "high"):
        if (values := getattr(manifest.action, part)) is not None:
            require(f"the action's {part}", np.shape(values), (size,))
