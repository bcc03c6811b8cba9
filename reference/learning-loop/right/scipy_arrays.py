"""A synthetic right solution: NumPy and SciPy wherever they reach, draws made up front, and a checkpoint of arrays."""

import numpy as np
import torch
from scipy import signal, special, stats

PAYS = np.array([1.0, 3.0])


def bellman_backup(table, values, discount, policy=None):
    def worth(outcomes):
        chance, reward, after, ended = np.array(outcomes, float).T
        return chance @ (reward + discount * (1 - ended) * np.take(values, after.astype(int)))

    q = [np.array([worth(outcomes) for outcomes in actions]) for actions in table]
    return np.array([row.max() if policy is None else np.average(row, weights=policy[s]) for s, row in enumerate(q)])


def discounted_returns(rewards, discount):
    return signal.lfilter([1], [1, -discount], np.array([0.0, *rewards[::-1]]))[:0:-1]


def effective_sample_size(weights):
    weights = np.array(weights, float)
    if weights.min() < 0 or weights.sum() <= 0:
        raise ValueError("these are no weights")
    with np.errstate(divide="ignore"):
        logs = np.log(weights)
    return np.exp(2 * special.logsumexp(logs) - special.logsumexp(2 * logs))


def loss_mask(roles):
    if not np.isin(roles, ["prompt", "action", "tool", "padding"]).all():
        raise ValueError("unknown role")
    return (np.array(roles) == "action").astype(np.float32)


def masked_mean(values, mask):
    return np.compress(mask, values).sum() / max(np.count_nonzero(mask), 1)


def gae(rewards, values, next_values, terminated, truncated, discount, lam):
    r, v, n, ends, cuts = (x.numpy() for x in (rewards, values, next_values, terminated, truncated))
    errors = r - v + np.where(ends, 0, discount * n)
    episode = np.cumsum(ends | cuts, axis=0) - (ends | cuts)
    ahead = np.arange(len(r))[None] - np.arange(len(r))[:, None]
    weights = np.triu((discount * lam) ** np.abs(ahead))
    return np.einsum("tu,tu...,u...->t...", weights, episode[:, None] == episode[None], errors)


def double_dqn_targets(rewards, terminated, truncated, online_next, target_next, discount):
    future = np.take_along_axis(target_next.numpy(), online_next.numpy().argsort()[:, -1:], 1)[:, 0]
    return np.where(terminated, rewards, rewards.numpy() + discount * future)


def actor_loss(log_probs, advantages):
    return (log_probs * torch.from_numpy(-advantages.detach().numpy())).mean()


def value_loss(values, targets):
    return torch.nn.MSELoss()(values, targets.clone().detach_())


def pathwise_loss(mean, log_std, noise, critic):
    squash = torch.distributions.ComposeTransform(
        [torch.distributions.AffineTransform(mean, log_std.exp()), torch.distributions.TanhTransform()]
    )
    return torch.mean(-critic(squash(noise)), dim=0)


def expected_reward(logits):
    return special.softmax(logits) @ PAYS


def bandit_gradient(logits, arm, reward, baseline):
    return (reward - baseline) * (np.eye(2)[arm] - special.softmax(logits))


def train_bandit(seed, steps, learning_rate, noise=0.0, baseline=True):
    rng = np.random.RandomState(seed)
    gumbels, shocks = rng.gumbel(size=(steps, 2)), noise * rng.randn(steps)
    logits, arms = np.zeros((steps + 1, 2)), np.zeros(steps, np.int8)
    for t in range(steps):
        arms[t] = np.argmax(logits[t] + gumbels[t])
        level = expected_reward(logits[t]) if baseline else 0
        gradient = bandit_gradient(logits[t], arms[t], PAYS[arms[t]] + shocks[t], level)
        logits[t + 1] = logits[t] + learning_rate * gradient
    return {"logits": logits, "arms": arms, "rewards": PAYS[arms] + shocks}


def save_checkpoint(agent, folder):
    arrays = {f"online/{name}": tensor for name, tensor in agent.online.state_dict().items()}
    arrays |= {f"target/{name}": tensor for name, tensor in agent.target.state_dict().items()}
    for index, parameter in enumerate(agent.online.parameters()):
        arrays |= {f"adam{index}/{name}": tensor for name, tensor in agent.optimizer.state.get(parameter, {}).items()}
    counts = agent.steps, agent.updates, agent.replay.size, agent.replay.cursor, agent.world.rung, agent.world.elapsed
    streams = {"python": agent.random.getstate()[1], "torch": torch.get_rng_state()}
    np.savez(folder / "run.npz", counts=counts, rows=agent.replay.rows, epsilon=agent.epsilon, **streams, **arrays)


def group(file, prefix):
    return {name.split("/")[1]: torch.tensor(file[name]) for name in file.files if name.startswith(f"{prefix}/")}


def load_checkpoint(agent, folder):
    with np.load(folder / "run.npz") as file:
        agent.online.load_state_dict(group(file, "online"))
        agent.target.load_state_dict(group(file, "target"))
        agent.optimizer = torch.optim.Adam(agent.online.parameters(), lr=0.01)
        for index, parameter in enumerate(agent.online.parameters()):
            agent.optimizer.state[parameter] = group(file, f"adam{index}")
        replay, world = agent.replay, agent.world
        agent.steps, agent.updates, replay.size, replay.cursor, world.rung, world.elapsed = file["counts"]
        replay.rows.copy_(torch.tensor(file["rows"]))
        agent.epsilon = file["epsilon"][()]
        agent.random.setstate((3, tuple(file["python"].tolist()), None))
        torch.set_rng_state(torch.tensor(file["torch"]))


def load_for_inference(network, folder):
    with np.load(folder / "run.npz") as file:
        network.eval().load_state_dict(group(file, "online"))


def collect_runs(episodes, failure_scores):
    tasks, seeds, returns = zip(*episodes, strict=True)
    tasks, seeds, returns = np.array(tasks), np.array(seeds), np.array(returns, float)
    scores, failed = {}, np.int64(0)
    for task in np.unique(tasks):
        run = np.unique(seeds[tasks == task], return_inverse=True)[1]
        means = np.bincount(run, returns[tasks == task]) / np.bincount(run)
        floor = failure_scores[task]
        scores[task] = np.nan_to_num(means, nan=floor, posinf=floor, neginf=floor)
        failed += np.sum(~np.isfinite(means))
    return scores, failed


def normalise(scores, ranges):
    if (np.diff(list(ranges.values())) <= 0).any():
        raise ValueError("an empty range")
    return {task: np.subtract(runs, ranges[task][0]) / np.ptp(ranges[task]) for task, runs in scores.items()}


def summarise(scores):
    runs = np.hstack(list(scores.values()))
    return {"mean": np.mean(runs), "median": np.percentile(runs, 50), "iqm": stats.trim_mean(runs, 0.25)}


def probability_of_improvement(scores, others):
    def share(x, y):
        return (stats.rankdata([*x, *y])[: len(x)].sum() - len(x) * (len(x) + 1) / 2) / (len(x) * len(y))

    return np.mean([share(scores[task], others[task]) for task in sorted(scores)])


def bootstrap_interval(scores, statistic, seed, resamples=2000, confidence=0.95):
    return stats.bootstrap(
        [np.array(runs) for runs in scores.values()],
        lambda *runs: statistic(dict(zip(scores, runs, strict=True))),
        n_resamples=resamples,
        vectorized=False,
        confidence_level=confidence,
        method="percentile",
        random_state=seed,
    ).confidence_interval
