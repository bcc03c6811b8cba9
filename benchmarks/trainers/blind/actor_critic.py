"""PPO for Discrete actions, in PyTorch, over a Gymnasium vector environment with same-step autoreset."""

# PyTorch leaves some tensor and distribution methods unannotated.
# mypy: allow-untyped-calls

import argparse
import math
from functools import partial

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from torch import Tensor, nn
from torch.distributions import Categorical

NUM_ENVS = 8
HORIZON = 64
EPOCHS = 6
MINIBATCH = 128
GAMMA = 0.99
LAMBDA = 0.95
CLIP = 0.2
ENTROPY_COEF = 0.01
LEARNING_RATE = 1e-3


def mlp(inputs: int, outputs: int, last_gain: float) -> nn.Sequential:
    layers = [nn.Linear(inputs, 64), nn.Linear(64, 64), nn.Linear(64, outputs)]
    for layer, gain in zip(layers, (math.sqrt(2), math.sqrt(2), last_gain), strict=True):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])


class Agent(nn.Module):
    def __init__(self, obs_size: int, num_actions: int) -> None:
        super().__init__()
        self.actor = mlp(obs_size, num_actions, 0.01)
        self.critic = mlp(obs_size, 1, 1.0)

    def policy(self, obs: Tensor) -> Categorical:
        return Categorical(logits=self.actor(obs), validate_args=False)

    def value(self, obs: Tensor) -> Tensor:
        values: Tensor = self.critic(obs)
        return values.squeeze(-1)


def gae(rewards: Tensor, values: Tensor, next_values: Tensor, terminated: Tensor, truncated: Tensor) -> Tensor:
    """Return generalised advantage estimates. Every tensor has the shape (time, environment)."""
    deltas = rewards + GAMMA * next_values * ~terminated - values
    continues = ~(terminated | truncated)
    advantages = torch.zeros_like(rewards)
    running = torch.zeros(NUM_ENVS)
    for t in reversed(range(HORIZON)):
        running = deltas[t] + GAMMA * LAMBDA * continues[t] * running
        advantages[t] = running
    return advantages


def update(agent: Agent, optimizer: torch.optim.Optimizer, rollout: list[Tensor]) -> None:
    obs, actions, old_log_probs, advantages, returns = (x.flatten(0, 1) for x in rollout)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(obs)).split(MINIBATCH):
            dist = agent.policy(obs[rows])
            ratio = (dist.log_prob(actions[rows]) - old_log_probs[rows]).exp()
            gain = torch.min(ratio * advantages[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[rows])
            value_loss = (agent.value(obs[rows]) - returns[rows]).square().mean()
            loss = -gain.mean() - ENTROPY_COEF * dist.entropy().mean() + 0.5 * value_loss
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(agent.actor.parameters(), 0.5)
            nn.utils.clip_grad_norm_(agent.critic.parameters(), 0.5)
            optimizer.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env-id", required=True)
    parser.add_argument("--total-timesteps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    envs = SyncVectorEnv([partial(gym.make, args.env_id)] * NUM_ENVS, autoreset_mode=AutoresetMode.SAME_STEP)
    space = envs.single_action_space
    assert isinstance(space, gym.spaces.Discrete), "the action space must be Discrete"
    obs_size = gym.spaces.flatdim(envs.single_observation_space)
    agent = Agent(obs_size, int(space.n))
    optimizer = torch.optim.Adam(agent.parameters(), lr=LEARNING_RATE, eps=1e-5)

    shape = (HORIZON, NUM_ENVS)
    states, successors = torch.zeros(*shape, obs_size), torch.zeros(*shape, obs_size)
    actions, rewards = torch.zeros(shape, dtype=torch.long), torch.zeros(shape)
    terminated, truncated = torch.zeros(shape, dtype=torch.bool), torch.zeros(shape, dtype=torch.bool)
    scores = np.zeros(NUM_ENVS)
    finished: list[float] = []

    obs: np.ndarray = envs.reset(seed=args.seed)[0]
    for _ in range(math.ceil(args.total_timesteps / (HORIZON * NUM_ENVS))):
        for t in range(HORIZON):
            states[t] = torch.as_tensor(obs)
            with torch.no_grad():
                actions[t] = agent.policy(states[t]).sample()
            obs, reward, term, trunc, info = envs.step(actions[t].numpy() + space.start)
            rewards[t] = torch.as_tensor(reward)
            terminated[t], truncated[t] = torch.as_tensor(term), torch.as_tensor(trunc)
            successors[t] = torch.as_tensor(obs)
            for i in np.flatnonzero(info.get("_final_obs", [])):
                successors[t, i] = torch.as_tensor(info["final_obs"][i])
            scores += reward
            finished.extend(scores[term | trunc])
            scores[term | trunc] = 0.0

        with torch.no_grad():
            log_probs = agent.policy(states).log_prob(actions)
            values = agent.value(states)
            advantages = gae(rewards, values, agent.value(successors), terminated, truncated)
            returns = advantages + values
        update(agent, optimizer, [states, actions, log_probs, advantages, returns])

    envs.close()
    if finished:
        print(f"mean return: first episodes {np.mean(finished[:20]):.1f}, last episodes {np.mean(finished[-20:]):.1f}")


if __name__ == "__main__":
    main()
