"""Q-learning with a table, in one environment."""

import argparse

import gymnasium as gym
import numpy as np

GAMMA = 0.99
STEP_SIZE = 0.1
EPSILON = 0.2


def train(env_id: str, steps: int, seed: int) -> None:
    env = gym.make(env_id)
    assert isinstance(env.action_space, gym.spaces.Discrete)
    actions = int(env.action_space.n)
    rng = np.random.default_rng(seed)
    q = np.zeros((gym.spaces.flatdim(env.observation_space), actions))

    def row(observation: object) -> int:
        return int(np.argmax(gym.spaces.flatten(env.observation_space, observation)))  # type: ignore[arg-type]

    state = row(env.reset(seed=seed)[0])
    for _ in range(steps):
        action = int(rng.integers(actions) if rng.random() < EPSILON else np.argmax(q[state]))
        observation, paid, terminated, truncated, _info = env.step(action)
        reward, next_state = float(paid), row(observation)
        future = 0.0 if terminated else q[next_state].max()
        q[state, action] += STEP_SIZE * (reward + GAMMA * future - q[state, action])
        state = next_state
        if terminated or truncated:
            state = row(env.reset()[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--env-id", required=True)
    parser.add_argument("--total-timesteps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    train(options.env_id, options.total_timesteps, options.seed)
