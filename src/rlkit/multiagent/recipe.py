"""All that it takes to build a society, in a form that can travel to a cluster's actors."""

import hashlib
import inspect
import threading
import traceback
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp

from rlbase.errors import UsageError
from rlbase.executors import Workers, other_versions
from rlbase.settings import read_settings
from rlbase.source import Source
from rlgrade.course import Project
from rlgrade.learner.programs import checked_model
from rlkit.environments import versions
from rlkit.multiagent.config import Config
from rlkit.multiagent.society import Arrays, Society

MAX_NUMBERS = 50_000_000
_BUILDING = threading.Lock()


@dataclass(frozen=True)
class Recipe:
    """`settings` is the config as JSON, without what cannot change a result."""

    model: Source
    world: Source | None
    settings: str

    @classmethod
    def read(cls, project: Project, file: Path, implementation: str | None) -> tuple[Self, Config]:
        """A world's path is from the config's folder."""
        config, world = read_settings(file, Config), None
        if not config.model_fields_set:
            raise UsageError(f"{file} is empty. For the defaults, write `schema = 1`.")
        if config.world.file:
            if not (path := (file.parent / config.world.file).resolve()).is_file():
                raise UsageError(f"{file}: world.file: there is no file {path}.")
            world = Source(str(path), path.read_bytes())
        settings = config.model_copy(update={"updates": 1}).model_dump_json(exclude={"actors", "seed"})
        recipe = cls(checked_model(project, implementation), world, settings)
        _require_playable(recipe, file)
        return recipe, config

    @property
    def code_digest(self) -> str:
        return hashlib.sha256(b"\0".join(source.text for source in (self.model, self.world) if source)).hexdigest()

    def society(self) -> Society:
        with _BUILDING:
            return _society(self)

    def play(self, workers: Workers, seed: int, update: int, logits: Any, parameters: dict[str, float]) -> list[Arrays]:
        """A job for each actor that there is just now, since a cluster's can come and go."""
        shards = range(len(self.society().sizes))
        share = -(-len(shards) // max(1, workers.width()))
        groups = [shards[start : start + share] for start in shards[::share]]
        jobs = [
            workers.executor.submit(_act, self, libraries(), seed, update, one, logits, parameters) for one in groups
        ]
        return [result for job in jobs for result in job.result()]


@cache
def libraries() -> dict[str, str]:
    code = b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in sorted(Path(__file__).parent.glob("*.py")))
    return versions(("numpy", "jax", "jaxlib")) | {"rlkit": hashlib.sha256(code).hexdigest()[:16]}


def why_unfit(wanted: dict[str, str]) -> str | None:
    return other_versions(libraries(), wanted)


def _act(recipe: Recipe, wanted: dict[str, str], seed: int, update: int, shards: range, *policies: Any) -> list[Arrays]:
    if reason := why_unfit(wanted):  # A worker can join after the first look.
        raise UsageError(f"A worker was refused. {reason}")
    return [recipe.society().play(seed, update, shard, *policies) for shard in shards]


@cache
def _society(recipe: Recipe) -> Society:
    make_world = recipe.world.module().World if recipe.world else None
    return Society(recipe.model.module(), Config.model_validate_json(recipe.settings), make_world)


def _require_playable(recipe: Recipe, file: Path) -> None:
    """Before any training, and in words about the user's own file."""
    try:
        society = recipe.society()
        config = society.config
        inspect.signature(society.make_world).bind(config.world.agents, **config.world.settings)
        world = society.world()
        sizes = {name: getattr(world.inner, name) for name in ("observations", "actions", "horizon")}
        if wrong := [name for name, size in sizes.items() if not (isinstance(size, int) and size > 0)]:
            raise ValueError(f"World.{wrong[0]} should be a positive int")
        jax.eval_shape(lambda parameters: _try_a_step(society.world(parameters).inner, config), config.parameters)
    except Exception as error:
        if not recipe.world:
            raise
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == recipe.world.path]
        place, said = f", line {lines[-1]}" if lines else "", str(error).partition("\n")[0]
        raise UsageError(f"{recipe.world.path}{place} does not work with [world] of {file}: {said}") from None
    held = max(world.observations * config.learning.shards, world.horizon * config.learning.episodes)
    if config.world.agents * world.actions * held > MAX_NUMBERS:
        sizes_named = "agents x actions x the larger of observations x shards and horizon x episodes"
        raise UsageError(f"{file}: {sizes_named} is above the limit of {MAX_NUMBERS:,}.")


def _try_a_step(world: Any, config: Config) -> None:
    key, each = jax.random.key(0), (config.world.agents,)
    state = world.reset(key)
    seen = jnp.asarray(world.observe(state))
    if seen.shape != each or seen.dtype.kind not in "iu":
        raise ValueError(f"observe should give an int for each agent, and gives {seen.dtype}{list(seen.shape)}")
    after, *measured = world.step(state, jnp.zeros(each, int), key)
    if (shapes := [jnp.shape(value) for value in measured]) != [each, each, ()]:
        raise ValueError(f"step should give a state and then the shapes {[each, each, ()]}, and gives {shapes}")
    jax.lax.scan(lambda *_: (after, None), state, length=1)  # The state has to keep its shapes and types.
