"""The corridor's contract as an instructor would test it in nbgrader. Each part after a `# %%` is one test cell."""

from my_model import (
    State,
    evaluate,
    exact_return,
    log_probability,
    policy_loss,
    reset,
    returns_to_go,
    rollout,
    step,
    train,
)

# isort: split
# %% helpers
import jax
import jax.numpy as jnp
import numpy as np

THETA = jnp.array([-0.4, 0.6, 1.2])


def expected_step(position, elapsed, done, action, horizon):
    if done:
        return position, elapsed, True, 0.0, False, False
    position, elapsed = position + 1 if action else max(position - 1, 0), elapsed + 1
    arrived = position == 3
    expired = not arrived and elapsed == horizon
    return position, elapsed, arrived or expired, 1.0 if arrived else -0.01, arrived, expired


def expected_logp(theta, cells, actions):
    logits = np.asarray(theta, float)[np.minimum(cells, 2)]
    return -np.logaddexp(0, np.where(actions == 1, -logits, logits))


def expected_return(theta, horizon):
    right, values = 1 / (1 + np.exp(-np.asarray(theta, float))), np.zeros(3)
    for _ in range(horizon):
        values = right * np.append(values[1:] - 0.01, 1) + (1 - right) * (values[[0, 0, 1]] - 0.01)
    return values[:2].mean()


def expected_loss(theta, records, method, clip=0.2):
    records = {name: np.asarray(values) for name, values in records.items()}
    logp = expected_logp(theta, records["observation"], records["action"])
    target, ratio = np.cumsum(records["reward"][::-1], axis=0, dtype=float)[::-1], np.exp(logp - records["old_logp"])
    clipped = np.minimum(ratio * target, ratio.clip(1 - clip, 1 + clip) * target)
    return -((logp * target if method == "reinforce" else clipped) * records["active"]).sum() / target.shape[1]


def slope(function, theta):
    theta = np.asarray(theta, float)
    return [(function(theta + nudge) - function(theta - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(3)]


def refuses(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except ValueError:
        return True
    return False


# %% reset
assert State._fields == ("position", "elapsed", "done")
start = reset(jax.random.key(0))
assert start.position in (0, 1) and start.elapsed == 0 and not start.done
assert reset(jax.random.key(0)).position == start.position
starts = jax.jit(jax.vmap(reset))(jax.random.split(jax.random.key(1), 4096))
assert set(np.asarray(starts.position).tolist()) == {0, 1}
assert abs(np.mean(np.asarray(starts.position)) - 0.5) < 0.05

# %% step
for horizon in (1, 3, 8):
    live = [(cell, moves, False, action) for cell in range(3) for moves in range(horizon) for action in (0, 1)]
    cases = live + [(cell, horizon, True, action) for cell in range(4) for action in (0, 1)]
    *fields, actions = map(np.array, zip(*cases, strict=True))
    state, *others = jax.jit(jax.vmap(lambda s, a, h=horizon: step(s, a, horizon=h)))(State(*fields), actions)
    assert np.allclose(np.array([*state, *others]).T, [expected_step(*case, horizon) for case in cases])
state, *others = step(State(jnp.array(0), jnp.array(7), jnp.array(False)), jnp.array(1))
assert np.allclose([*state, *others], expected_step(0, 7, False, 1, 8))

# %% log_probability
cells, actions = np.array([[0, 0], [1, 1], [2, 2]]), np.array([[0, 1]] * 3)
for theta in (THETA, jnp.array([100.0, -100.0, 100.0])):
    got = log_probability(theta, jnp.array(cells), jnp.array(actions))
    assert np.allclose(got, expected_logp(theta, cells, actions), atol=2e-5)
    assert np.isfinite(np.asarray(log_probability(theta, jnp.array(0 * cells + 3), jnp.array(actions)))).all()

# %% rollout
for size, horizon in ((1, 1), (19, 4), (256, 8)):
    final, records = rollout(THETA, jax.random.key(2), batch_size=size, horizon=horizon)
    records, final = {name: np.asarray(values) for name, values in records.items()}, np.array(final)
    assert all(values.shape == (horizon, size) for values in records.values())
    for i in range(size):
        state = (records["observation"][0, i], 0, False)
        for t in range(horizon):
            assert (records["observation"][t, i], records["active"][t, i]) == (state[0], not state[2])
            *state, reward, arrived, expired = expected_step(*state, records["action"][t, i], horizon)
            assert abs(records["reward"][t, i] - reward) < 1e-6
            assert (records["terminated"][t, i], records["truncated"][t, i]) == (arrived, expired)
        assert final[:, i].tolist() == state
    logp = expected_logp(THETA, records["observation"], records["action"])
    assert np.allclose(records["old_logp"] * records["active"], logp * records["active"], atol=2e-5)
assert np.array_equal(rollout(THETA, jax.random.key(2))[1]["action"], records["action"])
assert not np.array_equal(rollout(THETA, jax.random.key(3))[1]["action"], records["action"])

# %% sampling
_, large = rollout(THETA, jax.random.key(4), batch_size=32768, horizon=4)
seen, taken, live = (np.asarray(large[name]) for name in ("observation", "action", "active"))
assert abs(seen[0].mean() - 0.5) < 0.02
for cell in range(3):
    assert abs(taken[live & (seen == cell)].mean() - np.exp(expected_logp(THETA, cell, 1))) < 0.02
surprise = (taken - np.exp(expected_logp(THETA, seen, 1))) * live
assert np.abs(np.corrcoef([seen[0], *surprise]) - np.eye(5)).max() < 0.04

# %% returns_to_go
assert np.allclose(returns_to_go(jnp.array([[1.0, 0.0], [2.0, -1.0], [4.0, 0.5]])), [[7, -0.5], [6, -0.5], [4, 0.5]])

# %% exact_return
for horizon in (1, 4, 8):
    for theta in (THETA, jnp.zeros(3), jnp.full(3, 100.0)):
        assert abs(exact_return(theta, horizon=horizon) - expected_return(theta, horizon)) < 1e-5
assert np.allclose(jax.grad(exact_return)(THETA), slope(lambda theta: expected_return(theta, 8), THETA), atol=1e-5)

# %% losses
batch = {name: jnp.asarray(values) for name, values in rollout(jnp.zeros(3), jax.random.key(5))[1].items()}
for method, clip in (("reinforce", 0.2), ("ppo", 0.2), ("ppo", 0.1)):
    options = {"method": method, "clip": clip}
    assert abs(policy_loss(THETA, batch, **options) - expected_loss(THETA, batch, **options)) < 1e-4
    expected = slope(lambda theta, options=options: expected_loss(theta, batch, **options), THETA)
    assert np.allclose(jax.grad(policy_loss)(THETA, batch, **options), expected, atol=1e-4)
for method in ("reinforce", "ppo"):
    data = {name: batch[name] for name in ("old_logp", "reward")}
    leaks = jax.grad(lambda data, method=method: policy_loss(THETA, batch | data, method=method))(data)
    assert not any(np.asarray(leak).any() for leak in leaks.values())
assert refuses(policy_loss, THETA, batch, method="a2c")

# %% train
for options in ({"method": "ppo"}, {"method": "reinforce", "epochs": 1}):
    theta, history = train(**options)
    history = np.asarray(history)
    assert history.shape == (41,) and abs(history[0] - 0.466875) < 1e-5 and history[-1] > 0.8
    assert abs(history[-1] - expected_return(theta, 8)) < 1e-5
assert np.array_equal(train(seed=1, updates=2)[0], train(seed=1, updates=2)[0])
assert not np.array_equal(train(seed=1, updates=2)[0], train(seed=2, updates=2)[0])
theta, _ = train(updates=1, batch_size=32768, horizon=4, method="reinforce", epochs=1, learning_rate=1.0)
assert np.allclose(theta, slope(lambda theta: expected_return(theta, 4), np.zeros(3)), atol=0.02)
assert refuses(train, method="reinforce", epochs=2) and refuses(train, method="a2c")
assert all(refuses(train, **{name: 0}) for name in ("updates", "batch_size", "horizon", "epochs"))

# %% evaluate
result = evaluate(THETA, [11, 12, 13])
returns = np.asarray(result["episode_returns"])
assert list(result["seeds"]) == [11, 12, 13] and returns.shape == (3, 512)
assert np.allclose(result["stream_means"], returns.mean(axis=1)) and np.isclose(result["mean"], returns.mean())
assert abs(result["exact"] - expected_return(THETA, 8)) < 1e-5
assert abs(returns.mean() - expected_return(THETA, 8)) < 0.06
assert np.array_equal(np.asarray(evaluate(THETA, [13, 14])["episode_returns"])[0], returns[2])
assert not np.array_equal(returns[0], returns[1])
assert refuses(evaluate, THETA, [1]) and refuses(evaluate, THETA, [1, 1])
assert refuses(evaluate, jnp.zeros(2), [1, 2]) and refuses(evaluate, jnp.array([0.0, np.nan, 0.0]), [1, 2])
