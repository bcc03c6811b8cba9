"""Python loops over agents and steps, hand-derived gradients and fold_in keys. It is synthetic: no learner wrote it."""

import jax
import jax.numpy as jnp


def log_probs(logits):
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - jnp.log(jnp.exp(shifted).sum(axis=-1, keepdims=True))


def share_harvest(stock, demands):
    total = demands.sum()
    taken = jnp.minimum(stock, total)
    fraction = taken / jnp.maximum(total, 1)
    harvests = [demands[i] * fraction for i in range(len(demands))]
    return stock - taken, jnp.stack(harvests)


def regrow(key, stock, capacity, regrowth):
    chance = regrowth * stock / max(capacity, 1)
    new_stock = stock
    for slot in range(capacity):
        fills = jax.random.uniform(jax.random.fold_in(key, slot)) < chance
        new_stock = new_stock + jnp.where((slot >= stock) & fills, 1, 0)
    return new_stock


def mix_rewards(rewards, sharing):
    mixed = []
    for i in range(len(rewards)):
        others = sum(rewards[j] for j in range(len(rewards)) if j != i)
        mixed.append(rewards[i] + sharing * others)
    return jnp.stack(mixed)


def init_policies(key, agents, observations, actions, scale):
    tables = []
    for i in range(agents):
        tables.append(scale * jax.random.normal(jax.random.fold_in(key, i), (observations, actions)))
    return jnp.stack(tables)


def choose_actions(key, logits, observations):
    chosen = []
    for i in range(logits.shape[0]):
        chosen.append(jax.random.categorical(jax.random.fold_in(key, i), logits[i, observations[i]]))
    return jnp.stack(chosen)


def play_episode(key, logits, world):
    state = world.reset(jax.random.fold_in(key, 0))
    rows = {"observations": [], "actions": [], "rewards": [], "facts": []}
    for t in range(world.horizon):
        seen = world.observe(state)
        actions = choose_actions(jax.random.fold_in(key, 2 * t + 1), logits, seen)
        state, rewards, facts = world.step(state, actions, jax.random.fold_in(key, 2 * t + 2))
        rows["observations"].append(seen)
        rows["actions"].append(actions)
        rows["rewards"].append(rewards)
        rows["facts"].append(facts)
    return {name: jnp.stack(values) for name, values in rows.items()}


def policy_gradients(logits, observations, actions, rewards):
    episodes, steps, agents = rewards.shape
    result = []
    for i in range(agents):
        probs = jnp.exp(log_probs(logits[i]))
        grad = jnp.zeros(logits.shape[1:])
        to_go = jnp.zeros(episodes)
        for t in reversed(range(steps)):
            to_go = to_go + rewards[:, t, i]
            advantage = to_go - to_go.mean()
            seen = observations[:, t, i]
            # The gradient of log softmax is the action's indicator minus the chances.
            score = jnp.eye(logits.shape[2])[actions[:, t, i]] - probs[seen]
            grad = grad.at[seen].add(advantage[:, None] * score)
        result.append(grad / episodes)
    return jnp.stack(result)


def update_agents(learners, gradients, rates, max_norm):
    out = {"logits": [], "mean": [], "square": [], "steps": []}
    for i in range(gradients.shape[0]):
        g = gradients[i]
        length = jnp.sqrt((g * g).sum())
        g = jnp.where(length > max_norm, g * max_norm / length, g)
        count = learners["steps"][i] + 1
        mean = 0.9 * learners["mean"][i] + 0.1 * g
        square = 0.99 * learners["square"][i] + 0.01 * g * g
        direction = (mean / (1 - 0.9**count)) / (jnp.sqrt(square / (1 - 0.99**count)) + 1e-8)
        out["logits"].append(learners["logits"][i] + rates[i] * direction)
        out["mean"].append(mean)
        out["square"].append(square)
        out["steps"].append(count)
    return {name: jnp.stack(values) for name, values in out.items()}


def combine_gradients(gradients, episodes):
    weighted = 0.0
    for shard in range(gradients.shape[0]):
        weighted = weighted + episodes[shard] * gradients[shard]
    return weighted / episodes.sum()


def policy_shift(old, new, visits):
    shifts = []
    for i in range(old.shape[0]):
        log_p, log_q = log_probs(old[i]), log_probs(new[i])
        kl = (jnp.exp(log_p) * (log_p - log_q)).sum(axis=1)
        shifts.append((kl * visits[i]).sum() / visits[i].sum())
    return jnp.stack(shifts)


def apply_update(old, new, shifts, max_shift):
    accepted = shifts <= max_shift
    kept = {}
    for name in old:
        kept[name] = jnp.stack([jnp.where(accepted[i], new[name][i], old[name][i]) for i in range(len(shifts))])
    return kept, accepted


def adjust_parameter(value, stock, rule):
    if stock < rule["low"]:
        moved, reason = value + rule["step"], "low"
    elif stock > rule["high"]:
        moved, reason = value - rule["step"], "high"
    else:
        return value, None
    if moved > rule["max"]:
        moved = rule["max"]
    if moved < rule["min"]:
        moved = rule["min"]
    if moved == value:
        return value, None
    return moved, reason


def average(values):
    return sum(values) / len(values)


def has_converged(returns, window, tolerance):
    if len(returns) < 2 * window:
        return False
    for i in range(len(returns[0])):
        own = [entry[i] for entry in returns]
        if abs(average(own[-window:]) - average(own[-2 * window : -window])) > tolerance:
            return False
    return True


def has_collapsed(stocks, window, floor):
    if len(stocks) < window:
        return False
    return average(stocks[-window:]) < floor


def is_hacked(pay, yields, window, margin):
    for start in range(len(pay) - 2 * window + 1):
        old_pay = average(pay[start : start + window])
        old_yield = average(yields[start : start + window])
        more_pay = average(pay[-window:]) - old_pay > margin * abs(old_pay)
        less_yield = old_yield - average(yields[-window:]) > margin * abs(old_yield)
        if more_pay and less_yield:
            return True
    return False
