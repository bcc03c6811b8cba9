"""PPO in PyTorch, for discrete or continuous actions, over copies that reset in the same step."""

import argparse
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical, Independent, Normal

GAMMA, LAMBDA = 0.99, 0.95
COPIES, LENGTH = 4, 128
EPOCHS, MINIBATCHES = 4, 4
LEARNING_RATE, CLIP, ENTROPY_WEIGHT = 5e-4, 0.2, 0.01


def network(inputs: int, outputs: int, last_gain: float) -> nn.Sequential:
    layers = [nn.Linear(inputs, 64), nn.Linear(64, 64), nn.Linear(64, outputs)]
    for layer, gain in zip(layers, (2**0.5, 2**0.5, last_gain), strict=True):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])


class Agent(nn.Module):
    def __init__(self, inputs: int, outputs: int, is_continuous: bool) -> None:
        super().__init__()
        self.actor, self.critic = network(inputs, outputs, 0.01), network(inputs, 1, 1.0)
        self.log_std = nn.Parameter(torch.zeros(outputs))
        self.is_continuous = is_continuous

    def policy(self, observations: torch.Tensor) -> Any:
        if self.is_continuous:
            return Independent(Normal(self.actor(observations), self.log_std.exp()), 1)
        return Categorical(logits=self.actor(observations))

    def value(self, observations: torch.Tensor) -> Any:
        return self.critic(observations).squeeze(-1)


@torch.no_grad()
def collect(agent: Agent, envs: Any, observation: Any) -> tuple[dict[str, torch.Tensor], Any]:
    steps = []
    for _ in range(LENGTH):
        action = agent.policy(torch.as_tensor(observation)).sample().numpy()
        sent = np.clip(action, envs.action_space.low, envs.action_space.high) if agent.is_continuous else action
        following, reward, terminated, truncated, info = envs.step(sent)
        reached = following.copy()
        for copy in np.flatnonzero(terminated | truncated):
            reached[copy] = info["final_obs"][copy]
        steps.append((observation, action, reward.astype(np.float32), reached, terminated, terminated | truncated))
        observation = following
    names = ("observation", "action", "reward", "reached", "terminated", "ended")
    columns = [torch.as_tensor(np.stack(column)) for column in zip(*steps, strict=True)]
    return dict(zip(names, columns, strict=True)), observation


@torch.no_grad()
def prepare(agent: Agent, batch: dict[str, torch.Tensor]) -> list[torch.Tensor]:
    values, next_values = agent.value(batch["observation"]), agent.value(batch["reached"])
    errors = batch["reward"] + GAMMA * next_values * ~batch["terminated"] - values
    advantages, running = torch.zeros_like(errors), torch.zeros(COPIES)
    for t in reversed(range(LENGTH)):
        running = errors[t] + GAMMA * LAMBDA * running * ~batch["ended"][t]
        advantages[t] = running
    old_log_probs = agent.policy(batch["observation"]).log_prob(batch["action"])
    columns = (batch["observation"], batch["action"], old_log_probs, advantages, advantages + values)
    return [column.flatten(0, 1) for column in columns]


def update(agent: Agent, optimiser: torch.optim.Optimizer, columns: list[torch.Tensor]) -> None:
    for _ in range(EPOCHS):
        for rows in torch.randperm(COPIES * LENGTH).chunk(MINIBATCHES):
            observations, actions, old_log_probs, advantages, returns = (column[rows] for column in columns)
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            policy = agent.policy(observations)
            ratio = (policy.log_prob(actions) - old_log_probs).exp()
            policy_loss = -torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
            value_loss = (agent.value(observations) - returns).square().mean()
            loss = policy_loss + 0.5 * value_loss - ENTROPY_WEIGHT * policy.entropy().mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimiser.step()


def train(env_id: str, steps: int, seed: int) -> None:
    torch.manual_seed(seed)
    envs = gym.vector.SyncVectorEnv([lambda: gym.make(env_id)] * COPIES, autoreset_mode="SameStep")
    sizes = gym.spaces.flatdim(envs.single_observation_space), gym.spaces.flatdim(envs.single_action_space)
    agent = Agent(*sizes, isinstance(envs.single_action_space, gym.spaces.Box))
    optimiser = torch.optim.Adam(agent.parameters(), LEARNING_RATE, eps=1e-5)
    observation: Any = envs.reset(seed=seed)[0]
    for _ in range(max(1, steps // (COPIES * LENGTH))):
        batch, observation = collect(agent, envs, observation)
        update(agent, optimiser, prepare(agent, batch))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--env-id", required=True)
    parser.add_argument("--total-timesteps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    train(options.env_id, options.total_timesteps, options.seed)
