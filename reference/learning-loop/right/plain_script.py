"""A synthetic right solution: lists and loops, global state, a pickle of the whole agent, and a script's habits."""

import math
import pickle
import random
import statistics

import torch

torch.set_default_dtype(torch.float64)
print("my_model is loading")


def bellman_backup(table, values, discount, policy=None):
    result = [None] * len(table)
    for s in range(len(table)):
        best, average = -math.inf, 0
        for a in range(len(table[s])):
            q = 0
            for probability, reward, next_state, terminated in table[s][a]:
                q += probability * reward
                if not terminated:
                    q += probability * discount * values[next_state]
            best = max(best, q)
            if policy:
                average += policy[s][a] * q
        result[s] = average if policy else best
    return tuple(result)


def discounted_returns(rewards, discount):
    if not rewards:
        return []
    rest = discounted_returns(rewards[1:], discount)
    return [rewards[0] + discount * (rest[0] if rest else 0), *rest]


def effective_sample_size(weights):
    if min(weights) < 0 or max(weights) == 0:
        raise ValueError
    return (math.fsum(weights) / math.hypot(*weights)) ** 2


def loss_mask(roles):
    try:
        return [{"prompt": 0, "action": 1, "tool": 0, "padding": 0}[role] for role in roles]
    except KeyError as error:
        raise ValueError(error) from error


def masked_mean(values, mask):
    return statistics.fmean([values[i] for i in range(len(mask)) if mask[i] == 1] or [0])


def gae(rewards, values, next_values, terminated, truncated, discount, lam):
    if rewards.dim() == 2:
        tensors = (rewards, values, next_values, terminated, truncated)
        columns = [gae(*(x[:, b] for x in tensors), discount, lam) for b in range(rewards.shape[1])]
        return list(zip(*columns, strict=True))
    r, v, n, ends, cuts = (x.tolist() for x in (rewards, values, next_values, terminated, truncated))
    result = []
    for start in range(len(r)):
        total = 0
        for t in range(start, len(r)):
            total += (discount * lam) ** (t - start) * (r[t] + (0 if ends[t] else discount * n[t]) - v[t])
            if ends[t] or cuts[t]:
                break
        result.append(total)
    return result


def double_dqn_targets(rewards, terminated, truncated, online_next, target_next, discount):
    targets = rewards.tolist()
    for i, row in enumerate(online_next.tolist()):
        if not terminated[i]:
            targets[i] += discount * target_next[i][row.index(max(row))].item()
    return targets


def actor_loss(log_probs, advantages):
    weights = torch.tensor(advantages.tolist())
    return -torch.sum(log_probs * weights) / weights.numel()


def value_loss(values, targets):
    with torch.no_grad():
        fixed = targets.clone()
    return torch.mean((fixed - values) ** 2)


def pathwise_loss(mean, log_std, noise, critic):
    return -sum(critic(2 * torch.sigmoid(2 * (noise * math.e**log_std + mean)) - 1)) / len(mean)


def softmax(logits):
    weights = [math.exp(logit - max(logits)) for logit in logits]
    return [weight / sum(weights) for weight in weights]


def expected_reward(logits):
    p = softmax(logits)
    return p[0] + 3 * p[1]


def bandit_gradient(logits, arm, reward, baseline):
    return tuple((reward - baseline) * ((i == arm) - p) for i, p in enumerate(softmax(logits)))


def train_bandit(seed, steps, learning_rate, noise=0.0, baseline=True):
    random.seed(seed)
    run = {"logits": [(0, 0)], "arms": [], "rewards": []}
    for step in range(steps):
        now = run["logits"][-1]
        arm = random.choices([0, 1], softmax(now))[0]
        reward = 1 + 2 * arm + (random.normalvariate(0, noise) if noise else 0)
        g = bandit_gradient(now, arm, reward, expected_reward(now) * baseline)
        run["logits"].append((now[0] + learning_rate * g[0], now[1] + learning_rate * g[1]))
        run["arms"].append(arm)
        run["rewards"].append(reward)
        if step % 1000 == 0:
            print("step", step)
    return run


def save_checkpoint(agent, folder):
    (folder / "everything.pickle").write_bytes(pickle.dumps((agent, torch.get_rng_state())))


def load_checkpoint(agent, folder):
    saved, generator = pickle.loads((folder / "everything.pickle").read_bytes())
    agent.__dict__ = saved.__dict__
    torch.set_rng_state(generator)


def load_for_inference(network, folder):
    saved = pickle.loads((folder / "everything.pickle").read_bytes())[0].online
    network.hidden, network.output, network.centre = saved.hidden, saved.output, saved.centre
    network.training = False


def collect_runs(episodes, failure_scores):
    scores, failed = {task: [] for task in failure_scores}, 0
    for run in sorted({row[:2] for row in episodes}, reverse=True):
        returns = [row[2] for row in episodes if row[:2] == run]
        if None in returns or not math.isfinite(sum(returns)):
            failed += 1
            returns = [failure_scores[run[0]]]
        scores[run[0]].append(statistics.mean(returns))
    return [scores, failed]


def normalise(scores, ranges):
    result = {}
    for task, (low, high) in ranges.items():
        if low >= high:
            raise ValueError(task)
        if task in scores:
            result[task] = tuple(x / (high - low) - low / (high - low) for x in scores[task])
    return result


def summarise(scores):
    everything = [float(x) for task in scores for x in scores[task]]
    middle = sorted(everything)
    for _ in range(len(everything) // 4):
        middle.pop()
        middle.pop(0)
    mean, median = statistics.fmean(everything), statistics.median(everything)
    return {"mean": mean, "median": median, "iqm": statistics.fmean(middle), "count": len(everything)}


def probability_of_improvement(scores, others):
    total = 0
    for task in scores:
        total += statistics.fmean(1 if x > y else 0.5 if x == y else 0 for x in scores[task] for y in others[task])
    return total / len(scores)


def bootstrap_interval(scores, statistic, seed, resamples=2000, confidence=0.95):
    random.seed(seed)
    print("estimate", statistic(scores))
    resample, values = {}, []
    for _ in range(resamples):
        for task in sorted(scores, reverse=True):
            resample[task] = sorted(random.choices(list(scores[task]), k=len(scores[task])))
        values.append(statistic(resample))
    values.sort()
    outside = int(resamples * (1 - confidence) / 2)
    return [values[outside], values[-outside - 1]]


if __name__ == "__main__":
    print(discounted_returns([1, 0, 2], float(input("discount? "))))
