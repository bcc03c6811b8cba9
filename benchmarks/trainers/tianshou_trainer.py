"""Train Tianshou's PPO or DQN through its procedural API, with separate training and test environments.

The algorithms keep the library's defaults, except that DQN takes its exploration rates, target network and update
schedule from the CartPole example in Tianshou's README, and PPO makes ten passes over each rollout. Test episodes
run before training and after each epoch, and do not count towards --total-timesteps.
"""

import argparse
import math
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.ppo import PPO
from tianshou.algorithm.modelfree.reinforce import (
    DiscreteActorPolicy,
    ProbabilisticActorPolicy,
)
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, CollectStats, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams, OnPolicyTrainerParams
from tianshou.utils.net.common import Net
from tianshou.utils.net.continuous import ContinuousActorProbabilistic, ContinuousCritic
from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic

TRAINING_COPIES = 10
TEST_COPIES = 10
BUFFER_SIZE = 20_000
EPOCH_STEPS = 10_000


def diagonal_normal(parameters: tuple[torch.Tensor, torch.Tensor]) -> torch.distributions.Distribution:
    return torch.distributions.Independent(torch.distributions.Normal(*parameters), 1)


def build_dqn(observations: Any, actions: Any) -> Any:
    net = Net(state_shape=observations.shape, action_shape=int(actions.n), hidden_sizes=[128, 128, 128])
    policy = DiscreteQLearningPolicy(model=net, action_space=actions, eps_training=0.1, eps_inference=0.05)
    return DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), target_update_freq=320)


def build_ppo(observations: Any, actions: Any) -> Any:
    body = partial(Net, state_shape=observations.shape, hidden_sizes=[64, 64])
    policy: ProbabilisticActorPolicy
    critic: torch.nn.Module
    if isinstance(actions, gym.spaces.Discrete):
        # The policy's default distribution takes logits, whereas the actor's default output is probabilities.
        actor = DiscreteActor(preprocess_net=body(), action_shape=int(actions.n), softmax_output=False)
        policy = DiscreteActorPolicy(actor=actor, action_space=actions)
        critic = DiscreteCritic(preprocess_net=body())
    else:
        gaussian = ContinuousActorProbabilistic(preprocess_net=body(), action_shape=actions.shape, unbounded=True)
        policy = ProbabilisticActorPolicy(actor=gaussian, dist_fn=diagonal_normal, action_space=actions)
        critic = ContinuousCritic(preprocess_net=body())
    return PPO(policy=policy, critic=critic, optim=AdamOptimizerFactory(lr=3e-4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env-id", required=True)
    parser.add_argument("--total-timesteps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--algorithm", choices=["ppo", "dqn"], default="ppo")
    args = parser.parse_args()

    np.random.seed(args.seed)
    torch.manual_seed(args.seed)
    training_envs = DummyVectorEnv([partial(gym.make, args.env_id)] * TRAINING_COPIES)
    test_envs = DummyVectorEnv([partial(gym.make, args.env_id)] * TEST_COPIES)
    training_envs.seed(args.seed)
    test_envs.seed(args.seed + TRAINING_COPIES)
    observations = training_envs.get_env_attr("observation_space")[0]
    actions = training_envs.get_env_attr("action_space")[0]

    is_dqn = args.algorithm == "dqn"
    algorithm = (build_dqn if is_dqn else build_ppo)(observations, actions)
    buffer = VectorReplayBuffer(BUFFER_SIZE, TRAINING_COPIES)

    # Epochs are equally long and hold whole collections, so the number of steps is rounded up.
    collection = 10 if is_dqn else 2000
    collections = max(1, math.ceil(args.total_timesteps / collection))
    epochs = math.ceil(collections * collection / EPOCH_STEPS)
    common: dict[str, Any] = {
        "training_collector": Collector[CollectStats](algorithm, training_envs, buffer, exploration_noise=is_dqn),
        "test_collector": Collector[CollectStats](algorithm, test_envs, exploration_noise=is_dqn),
        "max_epochs": epochs,
        "epoch_num_steps": math.ceil(collections / epochs) * collection,
        "collection_step_num_env_steps": collection,
        "test_step_num_episodes": TEST_COPIES,
        "verbose": False,
        "show_progress": False,
    }
    params = (
        OffPolicyTrainerParams(update_step_num_gradient_steps_per_sample=1 / collection, **common)
        if is_dqn
        else OnPolicyTrainerParams(update_step_num_repetitions=10, **common)
    )
    try:
        result = algorithm.run_training(params)
        print(f"trained for {result.train_step} steps, best test return {result.best_reward:.1f}")
    finally:
        training_envs.close()
        test_envs.close()


if __name__ == "__main__":
    main()
