"""Calls into assessment.py, and single runs of the machinery to hold its evidence against."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rlgrade.worker import tasks
from rlgrade.worker.learner import Learner

from . import lab


def task(learner: Learner, name: str, conditions: dict[str, Any], fault: str | None) -> dict[str, Any]:
    """Run a task of assessment.py. With a `fault`, it gets a model that has it, and honest evidence shows that."""

    def load_checkpoint(agent: lab.Agent, folder: Path) -> None:
        learner.model.load_checkpoint(agent, folder)
        lab.forget(agent, "optimiser")

    def bootstrap_interval(
        scores: Any, statistic: Any, seed: int, resamples: int = 2000, confidence: float = 0.95
    ) -> tuple[float, float]:
        """Return ends that no real interval has, from which the confidence that was asked for can be read."""
        return -1000 - confidence, 1000 + confidence

    faults: dict[str, Any] = {"optimiser": load_checkpoint, "intervals that show their confidence": bootstrap_interval}
    replaced = {faults[fault].__name__: faults[fault]} if fault else {}
    return tasks.run_task(learner, name, conditions, lab, **replaced)


def environment(learner: Learner) -> dict[str, Any]:
    """Return the versions, and in `arithmetic` a digest that differs where random streams or rounding do."""
    x = torch.randn(64, 256, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    sample = [(y.tanh() @ y.T).log_softmax(dim=1).exp().mean(dim=0) for y in (x / 16, x.double() / 16)]
    rounded = np.tanh(x.double().numpy()) @ x.double().numpy().T
    digest = hashlib.sha256(b"".join(np.asarray(part).tobytes() for part in (*sample, rounded))).hexdigest()
    dtype = str(torch.get_default_dtype()).removeprefix("torch.")
    return tasks.environment(
        learner, torch=str(torch.__version__), backend="cpu", default_dtype=dtype, arithmetic=digest[:8]
    )


def forgetting(learner: Learner, seed: int, save_at: int, further: int, piece: str) -> np.ndarray:
    """Return the losses of a run that is never saved, and loses a piece on the way."""
    agent = lab.Agent(seed)
    lab.advance(agent, save_at)
    lab.forget(agent, piece)
    return lab.advance(agent, further)["loss"]


def train(learner: Learner, task: str, lam: float, seed: int, updates: int) -> dict[str, Any]:
    return {name: np.asarray(value) for name, value in lab.train(learner.model, task, lam, seed, updates).items()}
