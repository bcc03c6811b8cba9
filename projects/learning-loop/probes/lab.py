"""What a function of assessment.py gets as `lab`: the machinery of its experiments."""

import random

import torch

from .actor_critic import train
from .dqn import Agent, Ladder, QNetwork, Replay, advance

__all__ = ["Agent", "advance", "forget", "train"]


def forget(agent: Agent, piece: str) -> None:
    """Put one piece of state back as a new agent has it, as if the checkpoint had left it out."""
    match piece:
        case "nothing":
            pass
        case "target network":
            with torch.random.fork_rng([]):
                torch.manual_seed(0)
                agent.target = QNetwork().eval()
        case "optimiser":
            agent.optimizer.state.clear()
        case "replay":
            agent.replay = Replay()
        case "random generators":
            agent.random = random.Random(0)
            torch.manual_seed(0)
        case "counters":
            agent.steps = agent.updates = 0
        case "exploration schedule":
            agent.epsilon = 1.0
        case "environment":
            agent.world = Ladder()
        case _:
            raise ValueError(f"there is no piece named {piece!r}")
