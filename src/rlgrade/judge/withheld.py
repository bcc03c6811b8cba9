"""The modules that would solve a project's exercises, which a submission can neither import nor read."""

import re
import tomllib
from pathlib import Path

from rlbase.sandbox.installed import KIT_RULES

SOLVING_LIBRARIES = (
    "acme",
    "agilerl",
    "cleanrl",
    "coax",
    "confseq",
    "d3rlpy",
    "dopamine",
    "jaxmarl",
    "mushroom_rl",
    "pfrl",
    "ray.rllib",
    "rejax",
    "rlax",
    "rliable",
    "sb3_contrib",
    "sbx",
    "skrl",
    "stable_baselines",
    "stable_baselines3",
    "tf_agents",
    "tianshou",
    "torchrl",
    "trfl",
    "trl",
)


def withheld_modules(project_folder: Path) -> list[str]:
    """Return rlkit's rules, the usual libraries less any that the project itself runs on, and its own `withheld`."""
    required = {re.sub(r"[-.]", "_", name).lower() for name in listed_in_settings(project_folder, "libraries")}
    usual = [module for module in SOLVING_LIBRARIES if module.partition(".")[0] not in required]
    return [KIT_RULES, *usual, *listed_in_settings(project_folder, "withheld")]


def listed_in_settings(project_folder: Path, key: str) -> list[str]:
    """Read a list from project.toml. A worker may start before the settings are loaded, which reports any fault."""
    try:
        names = tomllib.loads((project_folder / "project.toml").read_text("utf-8-sig")).get(key)
    except (FileNotFoundError, ValueError):
        return []
    return [str(name) for name in names] if isinstance(names, list) else []
