"""Saving in one worker and loading in another. A checkpoint crosses the grader as bytes that it never opens."""

import copy
import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rlgrade.worker.learner import Learner, Malformed

from .dqn import Agent, QNetwork, advance

Seen = dict[str, Any]
MAX_MB = 4
OBSERVATIONS = [[0.0, 0.0], [0.25, 0.5], [0.625, 0.375]]


def unbroken(learner: Learner, seed: int, cuts: list[int], further: int) -> Seen:
    """Return the trace of the run that is never saved, and its state at each cut. It uses no code of the learner's."""
    agent, traces, at_cuts = Agent(seed), [], {}
    for stop in sorted({*cuts, *(cut + further for cut in cuts)}):
        traces.append(advance(agent, stop - agent.steps))
        uncentred = copy.deepcopy(agent.online).eval()
        uncentred.centre.zero_()
        networks = {"online": copy.deepcopy(agent.online).eval(), "target": agent.target, "uncentred": uncentred}
        values = {name: _values(network) for name, network in networks.items()}
        at_cuts[str(stop)] = {"pieces": _pieces(agent), "parameters": _parameters(agent), "values": values}
    return {"trace": _joined(traces), "at": at_cuts}


def save(learner: Learner, seed: int, cuts: list[int], further: int) -> Seen:
    agent, traces, checkpoints = Agent(seed), [], []
    for cut in cuts:
        traces.append(advance(agent, cut - agent.steps))
        learner.last_call = f"save_checkpoint(agent, folder) after {cut} steps"
        with _folder({}) as folder:
            learner.model.save_checkpoint(agent, folder)
            files = [file for file in folder.rglob("*") if file.is_file()]
            if sum(file.stat().st_size for file in files) > MAX_MB * 2**20:
                raise Malformed(f"The checkpoint is larger than the limit of {MAX_MB} MB")
            checkpoints.append({f.relative_to(folder).as_posix(): np.fromfile(f, np.uint8) for f in files})
    traces.append(advance(agent, further))
    return {"trace": _joined(traces), "parameters": _parameters(agent), "checkpoints": checkpoints}


def resume(learner: Learner, checkpoint: dict[str, np.ndarray], further: int) -> Seen:
    agent = Agent(seed=2**31 - 1)
    with _folder(checkpoint) as folder:
        learner.model.load_checkpoint(agent, folder)
        trained = {id(parameter) for group in agent.optimizer.param_groups for parameter in group["params"]}
        online, target = (next(network.parameters()) for network in (agent.online, agent.target))
        wiring = {
            "connected": id(online) in trained,
            "shared": online.data_ptr() == target.data_ptr(),
            "modes": agent.online.training and not agent.target.training,
        }
        return {"pieces": _pieces(agent), **wiring, "trace": advance(agent, further), "parameters": _parameters(agent)}


def infer(learner: Learner, checkpoint: dict[str, np.ndarray]) -> Seen:
    network = QNetwork()
    before = _values(copy.deepcopy(network).eval())
    with _folder(checkpoint) as folder:
        learner.model.load_for_inference(network, folder)
        frozen = _values(copy.deepcopy(network).eval())
        return {"before": before, "frozen": frozen, "calls": np.array([_values(network), _values(network)])}


@contextmanager
def _folder(files: dict[str, np.ndarray]) -> Iterator[Path]:
    """Yield a folder with these files, from a new working folder, so that a stray file is gone here as at grading."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, chdir(scratch):
        folder = Path(scratch, "checkpoint")
        folder.mkdir()
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            content.tofile(folder / name)
        yield folder


def _joined(traces: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([trace[name] for trace in traces]) for name in traces[0]}


def _values(network: QNetwork) -> np.ndarray:
    with torch.no_grad():
        return np.array(network(torch.tensor(OBSERVATIONS, dtype=torch.float64)).tolist())


def _flat(tensors: Any) -> list[float]:
    return [value for tensor in tensors for value in torch.as_tensor(tensor).flatten().tolist()]


def _parameters(agent: Agent) -> np.ndarray:
    return np.array(_flat([*agent.online.state_dict().values(), *agent.target.state_dict().values()]))


def _pieces(agent: Agent) -> dict[str, str]:
    """Return a digest of each piece of state. It names what was forgotten, and decides nothing."""
    optimizer, replay = agent.optimizer, agent.replay
    moments = [optimizer.state.get(parameter, {}) for parameter in optimizer.param_groups[0]["params"]]
    readers: dict[str, Callable[[], Any]] = {
        "online network": lambda: _flat(agent.online.state_dict().values()),
        "target network": lambda: _flat(agent.target.state_dict().values()),
        "optimiser": lambda: [optimizer.param_groups[0]["lr"], *_flat(m[key] for m in moments for key in sorted(m))],
        "replay": lambda: [replay.size, replay.cursor, *_flat([replay.rows[: replay.size]])],
        "agent.random": lambda: agent.random.getstate()[1],
        "PyTorch's global generator": lambda: torch.get_rng_state().tolist(),
        "counters": lambda: [agent.steps, agent.updates],
        "exploration schedule": lambda: [agent.epsilon],
        "environment": lambda: [agent.world.rung, agent.world.elapsed],
    }
    return {name: hashlib.sha256(np.array(read(), float).tobytes()).hexdigest() for name, read in readers.items()}
