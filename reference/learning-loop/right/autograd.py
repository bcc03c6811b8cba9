"""A synthetic right solution: tensors throughout, autograd and an optimiser for the bandit, a file for each piece."""

import json
from collections import defaultdict

import torch
from torch.distributions import Categorical
from torch.nn import functional

PAYS = torch.tensor([1.0, 3.0])
MODULES = ("online", "target", "optimizer")


def bellman_backup(table, values, discount, policy=None):
    old, new = torch.tensor(values), torch.empty(len(table))
    for state, actions in enumerate(table):
        q = torch.empty(len(actions))
        for action, outcomes in enumerate(actions):
            chances, rewards, afters, ends = map(torch.tensor, zip(*outcomes, strict=True))
            q[action] = (chances * (rewards + discount * old[afters].masked_fill(ends, 0))).sum()
        new[state] = q.max() if policy is None else torch.tensor(policy[state]) @ q
    return new


def discounted_returns(rewards, discount):
    steps = torch.arange(len(rewards), dtype=torch.float64)
    weights = (discount ** (steps[None] - steps[:, None]).clamp(min=0)).triu()
    return weights @ torch.tensor(rewards, dtype=torch.float64)


def effective_sample_size(weights):
    weights = torch.tensor(weights, dtype=torch.float32)
    if (weights < 0).any() or not (weights > 0).any():
        raise ValueError("weights must be at least 0, and one above")
    return 1 / (weights / weights.sum()).square().sum()


def loss_mask(roles):
    return torch.tensor([["prompt", "tool", "padding", "action"].index(role) for role in roles]) == 3


def masked_mean(values, mask):
    mask = torch.tensor(mask).bool()
    return torch.where(mask, torch.tensor(values), 0).sum() / mask.sum().clamp(min=1)


@torch.no_grad()
def gae(rewards, values, next_values, terminated, truncated, discount, lam):
    rows, carried = [], torch.zeros_like(values[0])
    for t in range(len(values) - 1, -1, -1):
        carried = torch.where(terminated[t] | truncated[t], 0, carried)
        target = torch.where(terminated[t], rewards[t], rewards[t] + discount * next_values[t])
        carried = target - values[t] + discount * lam * carried
        rows.append(carried)
    return torch.stack(rows).flip(0)


def double_dqn_targets(rewards, terminated, truncated, online_next, target_next, discount):
    picks = functional.one_hot(online_next.argmax(-1), online_next.shape[-1])
    return rewards + (1 - terminated.float()) * discount * (picks * target_next).sum(-1)


def actor_loss(log_probs, advantages):
    return torch.dot(log_probs.flatten(), -advantages.data.flatten()) / log_probs.numel()


def value_loss(values, targets):
    return functional.mse_loss(values, targets.detach())


def pathwise_loss(mean, log_std, noise, critic):
    return critic(torch.tanh(torch.addcmul(mean, torch.exp(log_std), noise))).neg().mean()


def expected_reward(logits):
    return torch.softmax(torch.as_tensor(logits), 0) @ PAYS


def bandit_gradient(logits, arm, reward, baseline):
    logits = torch.tensor(logits, requires_grad=True)
    loss = actor_loss(logits.log_softmax(0)[arm], torch.tensor(reward - baseline))
    return -torch.autograd.grad(loss, logits)[0]


def train_bandit(seed, steps, learning_rate, noise=0.0, baseline=True):
    torch.manual_seed(seed)
    logits = torch.zeros(2, requires_grad=True)
    optimizer = torch.optim.SGD([logits], lr=learning_rate)
    history, arms, rewards = [logits.detach().clone()], [], []
    for _ in range(steps):
        policy = Categorical(logits=logits, validate_args=False)
        arm = policy.sample()
        reward = PAYS[arm] + noise * torch.randn(())
        optimizer.zero_grad()
        actor_loss(policy.log_prob(arm), reward - (expected_reward(logits) if baseline else 0)).backward()
        optimizer.step()
        history.append(logits.detach().clone())
        arms.append(arm)
        rewards.append(reward)
    return {"logits": torch.stack(history), "arms": torch.stack(arms), "rewards": rewards, "note": "an extra key"}


def save_checkpoint(agent, folder):
    (folder / "modules").mkdir()
    for name in MODULES:
        torch.save(getattr(agent, name).state_dict(), folder / "modules" / f"{name}.pt")
    torch.save([agent.replay.rows[: agent.replay.size].clone(), torch.random.get_rng_state()], folder / "tensors.pt")
    plain = {name: getattr(agent, name) for name in ("steps", "updates", "epsilon")}
    rest = [plain, vars(agent.world), agent.replay.cursor, agent.random.getstate()]
    (folder / "rest.json").write_text(json.dumps(rest))
    (folder / "complete").touch()


def load_checkpoint(agent, folder):
    for name in MODULES:
        getattr(agent, name).load_state_dict(torch.load(folder / "modules" / f"{name}.pt", weights_only=True))
    rows, generator = torch.load(folder / "tensors.pt")
    agent.replay.rows[: len(rows)], agent.replay.size = rows, len(rows)
    plain, world, agent.replay.cursor, (version, words, spare) = json.loads((folder / "rest.json").read_text())
    vars(agent).update(plain)
    vars(agent.world).update(world)
    agent.random.setstate((version, tuple(words), spare))
    torch.default_generator.set_state(generator)


def load_for_inference(network, folder):
    network.load_state_dict(torch.load(folder / "modules" / "online.pt", mmap=True), assign=True)
    return network.train(False).requires_grad_(False)


def collect_runs(episodes, failure_scores):
    returns = defaultdict(lambda: defaultdict(list))
    for task, seed, value in episodes:
        returns[task][seed].append(float("nan") if value is None else value)
    means = {task: torch.stack([torch.tensor(r).mean() for r in runs.values()]) for task, runs in returns.items()}
    scores = {task: torch.where(runs.isfinite(), runs, failure_scores[task]) for task, runs in means.items()}
    return scores, sum((~runs.isfinite()).sum() for runs in means.values())


def normalise(scores, ranges):
    if any(high <= low for low, high in ranges.values()):
        raise ValueError("a range is empty")
    return {t: (torch.as_tensor(runs) - ranges[t][0]) / (ranges[t][1] - ranges[t][0]) for t, runs in scores.items()}


def summarise(scores):
    ordered = torch.cat([torch.as_tensor(runs, dtype=torch.float32) for runs in scores.values()]).sort().values
    middle = ordered.narrow(0, len(ordered) // 4, len(ordered) - len(ordered) // 4 * 2)
    return {"iqm": middle.mean(), "median": ordered.quantile(0.5), "mean": ordered.mean()}


def probability_of_improvement(scores, others):
    gaps = [torch.as_tensor(scores[task])[:, None] - torch.as_tensor(others[task]) for task in others]
    return sum(torch.heaviside(gap, gap.new_tensor(0.5)).mean() for gap in gaps) / len(gaps)


def bootstrap_interval(scores, statistic, seed, resamples=2000, confidence=0.95):
    generator = torch.Generator().manual_seed(seed)
    draws = {
        task: torch.as_tensor(runs)[torch.randint(len(runs), (resamples, len(runs)), generator=generator)]
        for task, runs in scores.items()
    }
    values = torch.tensor([float(statistic({task: rows[n] for task, rows in draws.items()})) for n in range(resamples)])
    return values.quantile(torch.tensor([0.5 - confidence / 2, 0.5 + confidence / 2]), interpolation="nearest")
