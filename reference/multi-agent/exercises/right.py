"""The contract, one agent and one number at a time. For a function that draws, this gives the chances."""

import math
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

Record = dict[str, Any]


def chances(logits: list[float]) -> list[float]:
    return [1 / sum(math.exp(other - own) for other in logits) for own in logits]


def share_harvest(stock: int, demands: list[int]) -> list[Any]:
    if sum(demands) <= stock:
        return [stock - sum(demands), [float(demand) for demand in demands]]
    return [0, [float(Fraction(demand * stock, sum(demands))) for demand in demands]]


def regrow(stock: int, capacity: int, regrowth: float) -> list[float]:
    return filled(stock, capacity, capacity - stock, regrowth * stock / capacity)


def filled(stock: int, capacity: int, slots: int, chance: float) -> list[float]:
    """The chance of each stock, after one slot after another has had its turn."""
    law = [float(level == stock) for level in range(capacity + 1)]
    for _ in range(slots):
        law = [(1 - chance) * here + chance * below for here, below in zip(law, [0.0, *law], strict=False)]
        law[-1] += 1 - sum(law)
    return [max(one, 0.0) for one in law]


def mix_rewards(rewards: list[float], sharing: float) -> list[float]:
    agents = range(len(rewards))
    return [float(sum(rewards[other] * (1 if other == own else sharing) for other in agents)) for own in agents]


def choose_actions(logits: Any, observations: list[int]) -> list[list[float]]:
    return [chances(table[seen]) for table, seen in zip(logits, observations, strict=True)]


def clockwork(place: int, actions: list[int]) -> tuple[int, list[float]]:
    after = (place + 1 + sum(action * (agent + 1) for agent, action in enumerate(actions))) % 7
    return after, [place + action / 2 + agent / 8 for agent, action in enumerate(actions)]


def sights(place: int, agents: int) -> list[int]:
    return [(place + agent) % 3 for agent in range(agents)]


def certain(logits: Any, seen: list[int]) -> list[int]:
    return [table[one].index(max(table[one])) for table, one in zip(logits, seen, strict=True)]


def play_episode(logits: Any, world: Record) -> Record:
    """In the probes' world Clockwork, for policies that leave nothing to chance."""
    rows, place = [], world["start"]
    for time in range(world["horizon"]):
        actions = certain(logits, seen := sights(place, world["agents"]))
        place, rewards = clockwork(place, actions)
        rows.append((seen, actions, rewards, [float(place), float(time)]))
    return {name: [row[at] for row in rows] for at, name in enumerate(("observations", "actions", "rewards", "facts"))}


def policy_gradients(logits: Any, observations: Any, actions: Any, rewards: Any) -> Any:
    episodes, steps, agents = map(range, np.shape(rewards))
    advantages = np.zeros(np.shape(rewards))
    for step, agent in product(steps, agents):
        returns = [sum(row[agent] for row in episode[step:]) for episode in rewards]
        advantages[:, step, agent] = [(one - sum(returns) / len(episodes)) / len(episodes) for one in returns]
    return scores(logits, observations, actions, advantages).tolist()


def scores(logits: Any, observations: Any, actions: Any, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of the gradients of log-probabilities, each of which is (1 if taken, else 0) - chance."""
    total = np.zeros(np.shape(logits))
    for (episode, step, agent), weight in np.ndenumerate(weights):
        seen = observations[episode][step][agent]
        for action, chance in enumerate(chances(logits[agent][seen])):
            total[agent, seen, action] += weight * ((action == actions[episode][step][agent]) - chance)
    return total


def update_agents(learners: Record, gradients: Any, rates: list[float], max_norm: float) -> Record:
    new = {name: np.array(learners[name], float) for name in ("logits", "mean", "square")}
    for place, gradient in np.ndenumerate(np.array(gradients)):
        length, steps = math.hypot(*np.ravel(gradients[place[0]])), learners["steps"][place[0]] + 1
        g = gradient * max_norm / length if length > max_norm else gradient
        new["mean"][place] += 0.1 * (g - new["mean"][place])
        new["square"][place] += 0.01 * (g * g - new["square"][place])
        size = math.sqrt(new["square"][place] / (1 - 0.99**steps)) + 1e-8
        new["logits"][place] += rates[place[0]] * new["mean"][place] / (1 - 0.9**steps) / size
    return {name: array.tolist() for name, array in new.items()} | {"steps": [one + 1 for one in learners["steps"]]}


def combine_gradients(gradients: Any, episodes: list[int]) -> Any:
    return np.repeat(gradients, episodes, axis=0).mean(axis=0).tolist()


def divergence(old: list[float], new: list[float]) -> float:
    return sum(p * math.log(p / q) for p, q in zip(chances(old), chances(new), strict=True))


def policy_shift(old: Any, new: Any, visits: list[list[int]]) -> list[float]:
    each_visit = [[seen for seen, count in enumerate(counts) for _ in range(count)] for counts in visits]
    return [
        sum(divergence(old[agent][seen], new[agent][seen]) for seen in visited) / len(visited)
        for agent, visited in enumerate(each_visit)
    ]


def apply_update(old: Record, new: Record, shifts: list[float], max_shift: float) -> list[Any]:
    return selected(old, new, [not math.isnan(shift) and not shift > max_shift for shift in shifts])


def selected(old: Record, new: Record, accepted: list[bool]) -> list[Any]:
    return [
        {name: [(new if yes else old)[name][agent] for agent, yes in enumerate(accepted)] for name in old},
        accepted,
    ]


def adjust_parameter(value: float, stock: float, rule: Record) -> list[Any]:
    for reason, applies, step in (("low", stock < rule["low"], 1), ("high", stock > rule["high"], -1)):
        moved = sorted([rule["min"], value + step * rule["step"], rule["max"]])[1]
        if applies and moved != value:
            return [moved, reason]
    return [value, None]


def level(curve: list[float], end: int, window: int) -> Fraction:
    """The exact mean of the window that ends before `end`."""
    return sum(map(Fraction, curve[end - window : end]), Fraction()) / window


def has_converged(returns: list[list[float]], window: int, tolerance: float) -> bool:
    count, curves = len(returns), map(list, zip(*returns, strict=True))
    drifts = (level(curve, count, window) - level(curve, count - window, window) for curve in curves)
    return count >= 2 * window and all(-tolerance <= drift <= tolerance for drift in drifts)


def has_collapsed(stocks: list[float], window: int, floor: float) -> bool:
    return len(stocks) >= window and level(stocks, len(stocks), window) < floor


def is_hacked(pay: list[float], yields: list[float], window: int, margin: float) -> bool:
    for end in range(window, len(pay) - window + 1):
        paid, got = level(pay, end, window), level(yields, end, window)
        more, less = paid + Fraction(margin) * abs(paid), got - Fraction(margin) * abs(got)
        if level(pay, len(pay), window) > more and level(yields, len(yields), window) < less:
            return True
    return False
