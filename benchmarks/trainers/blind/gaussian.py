"""On-policy training of a diagonal Gaussian policy for Box actions, with a clipped surrogate objective.

One environment is played in segments. A segment ends with its episode, or when the batch is full.
"""

# PyTorch leaves some tensor and distribution methods unannotated.
# mypy: allow-untyped-calls

import argparse
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Settings:
    gamma: float = 0.99
    lam: float = 0.92
    batch: int = 1024
    minibatch: int = 128
    passes: int = 10
    clip: float = 0.2
    lr: float = 1e-3


@dataclass
class Segment:
    """Consecutive steps of one episode. There is one more observation than there are actions."""

    observations: list[Tensor]
    actions: list[Tensor] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminal: bool = False


def network(n_in: int, n_out: int) -> nn.Module:
    return nn.Sequential(nn.Linear(n_in, 64), nn.Tanh(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, n_out))


def discounted_sums(terms: Tensor, factor: float) -> Tensor:
    sums = terms.tolist()
    for t in range(len(sums) - 2, -1, -1):
        sums[t] += factor * sums[t + 1]
    return torch.tensor(sums)


class Learner:
    def __init__(self, env: gym.Env[Any, Any], settings: Settings, seed: int) -> None:
        if not isinstance(env.action_space, gym.spaces.Box):
            raise TypeError("a Gaussian policy needs a Box action space")
        self.env, self.box, self.cfg = env, env.action_space, settings
        n_obs, n_act = gym.spaces.flatdim(env.observation_space), gym.spaces.flatdim(self.box)
        self.mean, self.critic = network(n_obs, n_act), network(n_obs, 1)
        self.log_std = nn.Parameter(torch.zeros(n_act))
        self.actor_parameters = [*self.mean.parameters(), self.log_std]
        self.optimiser = torch.optim.Adam([*self.actor_parameters, *self.critic.parameters()], lr=settings.lr)
        self.obs = torch.tensor(env.reset(seed=seed)[0])
        self.scores = [0.0]

    def log_density(self, obs: Tensor, actions: Tensor) -> Tensor:
        """Return the log density of each action, up to a constant."""
        z: Tensor = (actions - self.mean(obs)) / self.log_std.exp()
        return (-0.5 * z.square() - self.log_std).sum(dim=-1)

    def value(self, obs: Tensor) -> Tensor:
        # The factor lets a small network reach returns in the hundreds within few updates.
        output: Tensor = self.critic(obs)
        return 10.0 * output.squeeze(-1)

    @torch.no_grad()
    def play(self, limit: int) -> Segment:
        segment = Segment([self.obs])
        std = self.log_std.exp()
        for _ in range(limit):
            action = self.mean(self.obs) + std * torch.randn_like(std)
            sent = np.clip(action.numpy().reshape(self.box.shape), self.box.low, self.box.high)
            obs, reward, terminated, truncated, _ = self.env.step(sent.astype(self.box.dtype))
            self.obs = torch.tensor(obs)
            segment.observations.append(self.obs)
            segment.actions.append(action)
            segment.rewards.append(float(reward))
            self.scores[-1] += float(reward)
            if terminated or truncated:
                segment.terminal = bool(terminated)
                self.obs = torch.tensor(self.env.reset()[0])
                self.scores.append(0.0)
                break
        return segment

    @torch.no_grad()
    def label(self, segment: Segment) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the segment's observations, actions, advantages and value targets."""
        obs = torch.stack(segment.observations)
        values = self.value(obs)
        if segment.terminal:
            values[-1] = 0.0
        errors = torch.tensor(segment.rewards) + self.cfg.gamma * values[1:] - values[:-1]
        advantages = discounted_sums(errors, self.cfg.gamma * self.cfg.lam)
        return obs[:-1], torch.stack(segment.actions), advantages, advantages + values[:-1]

    def iterate(self) -> None:
        """Collect one batch and learn from it."""
        parts, room = [], self.cfg.batch
        while room:
            segment = self.play(room)
            parts.append(self.label(segment))
            room -= len(segment.rewards)
        obs, actions, advantages, targets = (torch.cat(column) for column in zip(*parts, strict=True))
        weights = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        before = self.log_density(obs, actions).detach()
        for _ in range(self.cfg.passes):
            for pick in torch.randperm(len(obs)).split(self.cfg.minibatch):
                ratio = (self.log_density(obs[pick], actions[pick]) - before[pick]).clamp(max=20.0).exp()
                bounded = ratio.clamp(1 - self.cfg.clip, 1 + self.cfg.clip)
                actor_loss = -torch.minimum(ratio * weights[pick], bounded * weights[pick]).mean()
                critic_loss = (self.value(obs[pick]) - targets[pick]).square().mean()
                self.optimiser.zero_grad()
                torch.autograd.backward(actor_loss + critic_loss)
                nn.utils.clip_grad_norm_(self.actor_parameters, 1.0)
                self.optimiser.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env-id", required=True)
    parser.add_argument("--total-timesteps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    with gym.make(args.env_id) as env:
        learner = Learner(env, Settings(), args.seed)
        for _ in range(0, args.total_timesteps, learner.cfg.batch):
            learner.iterate()
    if scores := learner.scores[:-1]:
        print(f"average score went from {np.mean(scores[:20]):.1f} to {np.mean(scores[-20:]):.1f}")


if __name__ == "__main__":
    main()
