"""Train a Stable-Baselines3 algorithm with the library's default settings."""

import argparse
from functools import partial
from typing import Any

import gymnasium as gym
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

ALGORITHMS: dict[str, Any] = {"ppo": PPO, "a2c": A2C, "dqn": DQN, "sac": SAC, "td3": TD3}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env-id", required=True)
    parser.add_argument("--total-timesteps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--algorithm", choices=list(ALGORITHMS), default="ppo")
    parser.add_argument("--copies", type=int, default=1, help="number of environment copies")
    parser.add_argument("--subprocess", action="store_true", help="run each copy in its own process")
    args = parser.parse_args()

    # Given an id instead of a callable, make_vec_env would ask for render_mode="rgb_array".
    envs = make_vec_env(
        partial(gym.make, args.env_id),
        n_envs=args.copies,
        seed=args.seed,
        vec_env_cls=SubprocVecEnv if args.subprocess else DummyVecEnv,
    )
    try:
        model = ALGORITHMS[args.algorithm]("MlpPolicy", envs, seed=args.seed)
        model.learn(total_timesteps=args.total_timesteps)
        print(f"trained for {model.num_timesteps} steps")
    finally:
        envs.close()


if __name__ == "__main__":
    main()
