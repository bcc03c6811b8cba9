"""The controller and the monitor: one update after another, with a reason for every change."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np

from rlbase.errors import UsageError
from rlkit.multiagent.society import Arrays, Society

# An agent whose update is held back tries again with this share of its rate, which then grows back.
SLOWING, RECOVERY = 0.5, 1.05
MONITORED_EVERY = 5
Entry = dict[str, Any]
# From the seed, the update, the logits and the parameters to every shard's result, in the shards' order.
Actors = Callable[[int, int, Any, dict[str, float]], Iterable[Arrays]]


@dataclass
class Training:
    """All that a run depends on. `curves` has pay and yields for each agent, the stock, and each parameter."""

    seed: int
    learners: Arrays
    rates: np.ndarray
    parameters: dict[str, float]
    curves: dict[str, list[Any]] = field(default_factory=dict)
    log: list[Entry] = field(default_factory=list)
    alerts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def start(cls, society: Society, seed: int) -> Self:
        config = society.config
        rates = np.full(config.world.agents, config.learning.rate, np.float32)
        return cls(seed, society.first_learners(seed), rates, config.parameters)

    @property
    def updates(self) -> int:
        return len(self.curves.get("stock", ()))

    def advance(self, society: Society, actors: Actors | None = None) -> None:
        config, logits, update = society.config, self.learners["logits"], self.updates + 1
        shards = list((actors or partial(_here, society))(self.seed, update, logits, self.parameters))
        facts = np.sum([one["facts"] for one in shards], axis=0, dtype=float) / config.learning.episodes
        if any(one["strays"] for one in shards):
            raise UsageError(f"In update {update}, the world gave an observation outside 0 to {logits.shape[1] - 1}.")
        if not np.isfinite(facts).all():
            raise UsageError(f"In update {update}, the world gave a pay, yield or stock that is NaN or infinite.")
        pay, yields = facts[:-1].reshape(2, -1).tolist()
        stock = float(facts[-1] * config.learning.episodes / sum(one["visits"][0].sum() for one in shards))
        measured = {"pay": pay, "yields": yields, "team pay": sum(pay), "team yield": sum(yields), "stock": stock}
        for name, value in (measured | {f"parameter {name}": value for name, value in self.parameters.items()}).items():
            self.curves.setdefault(name, []).append(value)
        self._update_weights(society, shards)
        self._adjust_world(society)
        if self.updates % MONITORED_EVERY == 0:
            for alert in self.signs(society):
                self.alerts.setdefault(alert, self.updates)

    def signs(self, society: Society) -> list[str]:
        """What the monitor sees just now."""
        model, curves, monitor = society.model, self.curves, society.config.monitor
        found = {
            "converged": model.has_converged(curves["pay"][-2 * monitor.window :], monitor.window, monitor.tolerance),
            "collapsed": model.has_collapsed(curves["stock"][-monitor.window :], monitor.window, monitor.floor),
            "hacked": model.is_hacked(curves["team pay"], curves["team yield"], monitor.window, monitor.margin),
        }
        return [sign for sign in found if found[sign]]

    def _update_weights(self, society: Society, shards: list[Arrays]) -> None:
        config = society.config
        self.learners, accepted, shifts = society.update(self.learners, shards, self.rates)
        limit = config.controller.max_shift
        if accepted.any():
            reason = f"the largest policy shift, {shifts[accepted].max():.3g}, is within {limit:g}"
            self._note("weights updated", reason, agents="all" if accepted.all() else np.flatnonzero(accepted).tolist())
        if not accepted.all():
            reason = f"a policy shift of {shifts[~accepted].max():.3g} is not within {limit:g}, so the rate is halved"
            self._note("weights held back", reason, agents=np.flatnonzero(~accepted).tolist())
        rates = np.where(accepted, np.minimum(RECOVERY * self.rates, config.learning.rate), SLOWING * self.rates)
        self.rates = rates.astype(np.float32)

    def _adjust_world(self, society: Society) -> None:
        if not (rule := society.config.controller.rule) or self.updates % rule.every:
            return
        old, stock = self.parameters[rule.parameter], float(np.mean(self.curves["stock"][-rule.every :]))
        new, side = society.model.adjust_parameter(old, stock, rule.model_dump())
        if side:
            self.parameters = self.parameters | {rule.parameter: round(float(new), 12)}
            threshold = f"below {rule.low:g}" if side == "low" else f"above {rule.high:g}"
            reason = f"the stock's mean over {rule.every} updates, {stock:.3g}, is {threshold}"
            self._note("world changed", reason, parameter=rule.parameter, old=old, new=self.parameters[rule.parameter])

    def _note(self, event: str, reason: str, **details: Any) -> None:
        self.log.append({"update": self.updates, "event": event, **details, "reason": reason})


def _here(society: Society, seed: int, update: int, logits: Any, parameters: dict[str, float]) -> list[Arrays]:
    return [society.play(seed, update, shard, logits, parameters) for shard in range(len(society.sizes))]
