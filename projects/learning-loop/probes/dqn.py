"""The small DQN that stage 5 stops and resumes. It works in float64, so that two processors round alike."""

import copy
import random
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

TOP_RUNG, TIME_LIMIT, SLIP = 6, 14, 0.2
CAPACITY, BATCH = 48, 8
DISCOUNT, UPDATES_PER_SYNC = 0.9, 10


@dataclass
class Ladder:
    """Action 1 climbs and action 0 descends, unless the foot slips. The top pays 1 and ends the episode."""

    rung: int = 0
    elapsed: int = 0

    def observation(self) -> list[float]:
        return [self.rung / 8, self.elapsed / 16]

    def step(self, action: int, slips: bool) -> tuple[float, list[float], bool]:
        """The reward, the observation that it led to, and whether it terminated. An ended episode starts again."""
        self.rung, self.elapsed = max(self.rung + (1 if action and not slips else -1), 0), self.elapsed + 1
        after, terminated = self.observation(), self.rung == TOP_RUNG
        if terminated or self.elapsed == TIME_LIMIT:
            self.rung = self.elapsed = 0
        return 1.0 if terminated else -1 / 16, after, terminated


@dataclass
class Replay:
    """A ring of the latest transitions. A row is observation (2), action, reward, next observation (2), terminated."""

    rows: Tensor = field(default_factory=lambda: torch.zeros(CAPACITY, 7, dtype=torch.float64))
    size: int = 0
    cursor: int = 0

    def add(self, row: list[float]) -> None:
        self.rows[self.cursor] = torch.tensor(row, dtype=torch.float64)
        self.size, self.cursor = min(self.size + 1, CAPACITY), (self.cursor + 1) % CAPACITY


class QNetwork(nn.Module):
    """In training mode, each call moves `centre` toward the observations that it is given."""

    centre: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(2, dtype=torch.float64))
        self.hidden = nn.Linear(2, 16, dtype=torch.float64)
        self.output = nn.Linear(16, 2, dtype=torch.float64)

    def forward(self, observations: Tensor) -> Tensor:
        if self.training:
            self.centre.lerp_(observations.mean(dim=0), 0.05)
        values: Tensor = self.output(self.hidden(observations - self.centre).tanh())
        return values


class Agent:
    def __init__(self, seed: int) -> None:
        torch.manual_seed(seed)
        self.online = QNetwork()
        self.target = copy.deepcopy(self.online).eval()
        self.optimizer = torch.optim.Adam(self.online.parameters(), lr=0.01)
        self.replay, self.world = Replay(), Ladder()
        self.random = random.Random(seed)
        self.steps = self.updates = 0
        self.epsilon = 1.0


def advance(agent: Agent, steps: int) -> dict[str, np.ndarray]:
    """Train for some steps. Each entry has a row for each step; before the first update, those of a batch are zeros."""
    rows = [_act(agent) | _learn(agent) | {"counters": [agent.steps, agent.updates]} for _ in range(steps)]
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def _act(agent: Agent) -> dict[str, Any]:
    observation = agent.world.observation()
    with torch.no_grad():
        best = int(agent.online(torch.tensor([observation], dtype=torch.float64)).argmax())
    action = agent.random.randrange(2) if agent.random.random() < agent.epsilon else best
    reward, after, terminated = agent.world.step(action, agent.random.random() < SLIP)
    agent.replay.add([*observation, action, reward, *after, terminated])
    agent.steps, agent.epsilon = agent.steps + 1, max(0.99 * agent.epsilon, 0.05)
    return {"observation": observation, "action": action, "epsilon": float(agent.epsilon)}


def _learn(agent: Agent) -> dict[str, Any]:
    if agent.replay.size < BATCH:
        return {"batch": [0] * BATCH, "targets": [0] * BATCH, "loss": 0}
    batch = torch.randint(agent.replay.size, (BATCH,))
    rows = agent.replay.rows[batch]
    with torch.no_grad():
        targets = rows[:, 3] + DISCOUNT * (1 - rows[:, 6]) * agent.target(rows[:, 4:6]).amax(dim=1)
    values = agent.online(rows[:, :2])[torch.arange(BATCH), rows[:, 2].long()]
    loss = nn.functional.smooth_l1_loss(values, targets)
    agent.optimizer.zero_grad()
    torch.autograd.backward(loss)
    agent.optimizer.step()
    agent.updates += 1
    if agent.updates % UPDATES_PER_SYNC == 0:
        agent.target.load_state_dict(agent.online.state_dict())
    return {"batch": batch.tolist(), "targets": targets.tolist(), "loss": loss.item()}
