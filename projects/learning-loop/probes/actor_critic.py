"""A small actor-critic around the learner's `gae`, `actor_loss` and `value_loss`.

The networks are float64, so that two processors round alike. The learner's functions get float32, as in the contract.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .worlds import WORLDS, World

COPIES, STEPS, HIDDEN = 8, 24, 32
DISCOUNT, LEARNING_RATE = 0.98, 0.01
EPISODES, EVALUATIONS = 20, 6


def train(model: Any, task: str, lam: float, seed: int, updates: int) -> dict[str, Any]:
    """One run. If it diverges, it stops there, and its `returns` are NaN."""
    torch.manual_seed(seed)
    actor, critic = _network(2), _network(1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=LEARNING_RATE)
    # Evaluation has a world and a stream of its own, so that it cannot disturb training.
    training, evaluating = np.random.default_rng(seed).spawn(2)
    world, stops = WORLDS[task](COPIES, training), np.unique(np.linspace(0, updates, EVALUATIONS + 1).round())
    losses, curve = list[list[float]](), [_evaluate(actor, WORLDS[task](EPISODES, evaluating))]
    diverged = False
    while len(losses) < updates and not diverged:
        actor_loss, value_loss = _losses(model, actor, critic, world, lam)
        optimizer.zero_grad()
        torch.autograd.backward(actor_loss + value_loss)
        optimizer.step()
        losses.append([actor_loss.item(), value_loss.item()])
        diverged = not all(parameter.isfinite().all() for parameter in optimizer.param_groups[0]["params"])
        if len(losses) in stops and not diverged:
            curve.append(_evaluate(actor, WORLDS[task](EPISODES, evaluating)))
    returns = np.array([rollouts["rewards"].sum(axis=0) for rollouts in curve])
    return {
        "returns": np.full(EPISODES, np.nan) if diverged else returns[-1],
        "actor_losses": np.array(losses)[:, 0],
        "value_losses": np.array(losses)[:, 1],
        "updates": len(losses),
        "interactions": len(losses) * COPIES * STEPS,
        "evaluation_interactions": sum(int(rollouts["active"].sum()) for rollouts in curve),
        "curve_updates": stops[: len(curve)],
        "curve_returns": returns,
        **{f"rollout_{name}": array for name, array in curve[-1].items()},
    }


def _network(outputs: int) -> nn.Module:
    """It starts at zero: a uniform policy, or a critic without an opinion."""
    inner, outer = nn.Linear(2, HIDDEN, dtype=torch.float64), nn.Linear(HIDDEN, outputs, dtype=torch.float64)
    for parameter in outer.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(inner, nn.Tanh(), outer)


def _play(actor: nn.Module, world: World, steps: int) -> dict[str, np.ndarray]:
    """Arrays of shape (steps, copies, ...). On so few states, NumPy runs the actor several times as fast."""
    inner, inner_bias, outer, outer_bias = (parameter.detach().numpy() for parameter in actor.parameters())
    rows = []
    for draws in world.rng.logistic(size=(steps, len(world.states))):
        observations = world.states
        logits = np.tanh(observations @ inner.T + inner_bias) @ outer.T + outer_bias
        actions = (draws < logits[:, 1] - logits[:, 0]).astype(np.int64)
        rows.append({"observations": observations, "actions": actions, **vars(world.step(actions))})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _losses(model: Any, actor: nn.Module, critic: nn.Module, world: World, lam: float) -> tuple[Tensor, Tensor]:
    batch = {name: torch.from_numpy(array) for name, array in _play(actor, world, STEPS).items()}
    values = critic(batch["observations"]).squeeze(-1).float()
    with torch.no_grad():
        rewards, next_values = (world.reward_scale * batch["rewards"]).float(), critic(batch["after"]).squeeze(-1)
        ends = batch["terminated"], batch["truncated"]
        found = model.gae(rewards, values.detach().clone(), next_values.float(), *ends, DISCOUNT, float(lam))
    advantages = torch.as_tensor(np.array(np.asarray(found), np.float32))
    log_probs = actor(batch["observations"]).log_softmax(-1).gather(-1, batch["actions"][..., None]).squeeze(-1)
    return model.actor_loss(log_probs.float(), advantages), model.value_loss(values, advantages + values.detach())


def _evaluate(actor: nn.Module, world: World) -> dict[str, np.ndarray]:
    """One episode in each copy, with sampled actions. `active` marks its steps."""
    played = _play(actor, world, world.time_limit)
    ends = played["terminated"] | played["truncated"]
    active = ends.cumsum(axis=0) - ends == 0
    kept = {name: played[name] for name in ("observations", "actions")}
    return kept | {"rewards": played["rewards"] * active, "active": active}
