"""Double DQN for Discrete actions in plain NumPy, with a replay buffer and a target network."""

import argparse
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DISCOUNT = 0.99
CAPACITY = 50_000
BATCH = 64
WARMUP = 200
TRAIN_EVERY = 2
SYNC_EVERY = 200
STEP_SIZE = 1e-3
FINAL_EPSILON = 0.05
EXPLORATION_FRACTION = 0.2


class Network:
    """A ReLU network with two hidden layers, trained by Adam."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self.params: list[Array] = []
        for fan_in, fan_out in pairwise([inputs, 64, 64, outputs]):
            bound = fan_in**-0.5
            self.params += [rng.uniform(-bound, bound, (fan_in, fan_out)), rng.uniform(-bound, bound, fan_out)]
        self.first = [np.zeros_like(p) for p in self.params]
        self.second = [np.zeros_like(p) for p in self.params]
        self.updates = 0

    def forward(self, x: Array) -> tuple[Array, Array, Array]:
        w1, b1, w2, b2, w3, b3 = self.params
        h1 = np.maximum(x @ w1 + b1, 0.0)
        h2 = np.maximum(h1 @ w2 + b2, 0.0)
        return h1, h2, h2 @ w3 + b3

    def __call__(self, x: Array) -> Array:
        return self.forward(x)[2]

    def fit(self, x: Array, actions: Array, targets: Array) -> None:
        """Take one step on the squared error between the targets and the values of the given actions."""
        h1, h2, q = self.forward(x)
        rows = np.arange(len(x))
        d3 = np.zeros_like(q)
        d3[rows, actions] = (q[rows, actions] - targets) / len(x)
        d2 = (d3 @ self.params[4].T) * (h2 > 0)
        d1 = (d2 @ self.params[2].T) * (h1 > 0)
        grads = [x.T @ d1, d1.sum(0), h1.T @ d2, d2.sum(0), h2.T @ d3, d3.sum(0)]
        self.updates += 1
        rate = STEP_SIZE * (1 - 0.999**self.updates) ** 0.5 / (1 - 0.9**self.updates)
        for param, grad, first, second in zip(self.params, grads, self.first, self.second, strict=True):
            first += 0.1 * (grad - first)
            second += 0.001 * (grad * grad - second)
            param -= rate * first / (np.sqrt(second) + 1e-8)

    def copy_from(self, other: "Network") -> None:
        self.params = [p.copy() for p in other.params]


class Replay:
    """A ring buffer of transitions."""

    def __init__(self, width: int) -> None:
        self.states = np.zeros((CAPACITY, width), np.float32)
        self.actions = np.zeros(CAPACITY, np.int64)
        self.rewards = np.zeros(CAPACITY, np.float32)
        self.afters = np.zeros((CAPACITY, width), np.float32)
        self.terminals = np.zeros(CAPACITY, np.float32)
        self.count = 0

    def add(self, state: Array, action: int, reward: float, after: Array, terminal: bool) -> None:
        i = self.count % CAPACITY
        self.states[i], self.actions[i], self.rewards[i] = state, action, reward
        self.afters[i], self.terminals[i] = after, terminal
        self.count += 1

    def sample(self, rng: np.random.Generator) -> tuple[Array, Array, Array, Array, Array]:
        i = rng.integers(min(self.count, CAPACITY), size=BATCH)
        return self.states[i], self.actions[i], self.rewards[i], self.afters[i], self.terminals[i]


def train(env: gym.Env[Any, Any], steps: int, seed: int) -> list[float]:
    """Train for the given number of steps and return each finished episode's total reward."""
    if not isinstance(env.action_space, gym.spaces.Discrete):
        raise SystemExit("DQN needs a Discrete action space")
    width, choices = gym.spaces.flatdim(env.observation_space), int(env.action_space.n)
    rng = np.random.default_rng([seed, 1])  # a stream apart from the environment's
    online, target = Network(width, choices, rng), Network(width, choices, rng)
    target.copy_from(online)
    replay = Replay(width)
    totals = [0.0]

    state = np.array(env.reset(seed=seed)[0])
    for step in range(1, steps + 1):
        epsilon = max(FINAL_EPSILON, 1.0 - step / (EXPLORATION_FRACTION * steps))
        greedy = int(online(state).argmax())
        action = int(rng.integers(choices)) if rng.random() < epsilon else greedy
        after, reward, terminated, truncated, _ = env.step(action + int(env.action_space.start))
        replay.add(state, action, float(reward), after, terminated)
        totals[-1] += float(reward)
        state = np.array(after)
        if terminated or truncated:
            state = np.array(env.reset()[0])
            totals.append(0.0)

        if step >= WARMUP and step % TRAIN_EVERY == 0:
            states, actions, rewards, afters, terminals = replay.sample(rng)
            best = online(afters).argmax(axis=1)
            future = target(afters)[np.arange(BATCH), best]
            online.fit(states, actions, rewards + DISCOUNT * (1.0 - terminals) * future)
        if step % SYNC_EVERY == 0:
            target.copy_from(online)
    return totals[:-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env-id", required=True)
    parser.add_argument("--total-timesteps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with gym.make(args.env_id) as env:
        totals = train(env, args.total_timesteps, args.seed)
    if totals:
        print(f"{len(totals)} episodes, mean return {np.mean(totals[:20]):.1f} -> {np.mean(totals[-20:]):.1f}")


if __name__ == "__main__":
    main()
