"""Learns CartPole in PyTorch by imitating its best episodes. The answers say which update to keep, and when to stop."""

import argparse
import json
from pathlib import Path

import gymnasium
import numpy as np
import torch

import rlkit

WORLD, BOUNDS, SOLVED = "CartPole-v1", (0, 500), 475
EPISODES_PER_UPDATE, ELITE = 256, 16


def improve(network: torch.nn.Module, optimiser: torch.optim.Optimizer, seed: int) -> None:
    """Play a batch of episodes, and train the network to imitate the longest ones."""
    worlds = gymnasium.make_vec(WORLD, EPISODES_PER_UPDATE)
    observations, live, steps = worlds.reset(seed=seed)[0], np.ones(EPISODES_PER_UPDATE, bool), []
    while live.any():
        seen = torch.tensor(observations)
        actions = torch.multinomial(network(seen).detach().softmax(dim=1), 1)[:, 0]
        steps.append((seen, actions, torch.tensor(live)))
        observations, _, terminated, truncated, _ = worlds.step(actions.numpy())
        live = live & ~(terminated | truncated)
    seen, actions, counted = map(torch.stack, zip(*steps, strict=True))
    lengths = counted.sum(dim=0)
    counted &= lengths >= lengths.topk(ELITE).values[-1]
    for _ in range(15):
        optimiser.zero_grad()
        torch.autograd.backward(torch.nn.functional.cross_entropy(network(seen[counted]), actions[counted]))
        optimiser.step()


def main(out: Path, updates: int, episodes: int, seed: int, implementation: str | None) -> None:
    """Train and evaluate in turn, keep the best policy in `out`, and evaluate that on new seeds."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network = torch.nn.Sequential(torch.nn.Linear(4, 32), torch.nn.Tanh(), torch.nn.Linear(32, 2))
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    best, history = -np.inf, []
    for update in range(1, updates + 1):
        improve(network, optimiser, int(torch.randint(2**31, ())))
        policy = rlkit.from_torch(network)
        answer = rlkit.evaluate(policy, WORLD, episodes, bounds=BOUNDS, implementation=implementation)
        assert answer.interval and answer.mean is not None  # With bounds, there always is one.
        history.append({"update": update, "mean": answer.mean, "weights_sha256": answer.weights_sha256})
        print(f"Update {update}: mean {answer.mean:.1f}, at least {answer.interval.low:.1f}", flush=True)
        if answer.mean > best:
            best = answer.mean
            policy.save(out)
        if answer.interval.low >= SOLVED:
            print(f"Stopping: the interval is above {SOLVED}.")
            break
    else:
        print(f"Stopping after {updates} updates, with no interval above {SOLVED}.")
    # The best of several answers is flattered by having been chosen, so the figure to report comes from new seeds.
    final = rlkit.evaluate(out, WORLD, 2 * episodes, seed=1, bounds=BOUNDS, implementation=implementation)
    (out / "training.json").write_text(json.dumps({"updates": history, "fresh_mean": final.mean}, indent=1))
    print(f"Kept {out}. On {final.episodes} new seeds its mean is {final.mean:.1f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("policies/cartpole-trained"))
    parser.add_argument("--updates", type=int, default=20, help="At most.")
    parser.add_argument("--episodes", type=int, default=10, help="Of each evaluation.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--implementation", help="As for `rlgrade evaluate`.")
    main(**vars(parser.parse_args()))
