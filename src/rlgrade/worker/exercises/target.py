"""The function that an exercise calls, and how it takes its arguments."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from rlgrade.worker import PROBES
from rlgrade.worker.learner import Learner
from rlgrade.worker.values import decode


@dataclass(frozen=True)
class Target:
    """A learner's function, or the project's probe that calls it. Equal targets can share a compiled program."""

    learner: Learner
    function: Callable[..., Any]
    name: str
    through: str | None
    positional: tuple[str, ...]
    # The arguments that are not traced, as JSON, since a dict cannot be part of a cache's key.
    static_json: str
    jit: bool
    random_argument: str | None

    @classmethod
    def of(cls, learner: Learner, how: dict[str, Any], arguments: dict[str, Any]) -> Self:
        """Return the target for one case. `how` holds the exercise's options."""
        positional = []
        for name in how["positional"]:
            if name not in arguments and name != how["draws"]:
                break
            positional.append(name)
        return cls(
            learner=learner,
            function=getattr(learner.model, how["function"]),
            name=how["function"],
            through=how["through"],
            positional=tuple(positional),
            static_json=json.dumps({name: arguments[name] for name in how["static"] if name in arguments}),
            jit=how["jit"],
            random_argument=how["draws"],
        )

    @property
    def static(self) -> dict[str, Any]:
        """The arguments that stay Python values under jit."""
        return dict(decode(json.loads(self.static_json)))

    def __call__(self, arguments: dict[str, Any]) -> Any:
        """Call it. Arguments go by position, so that a learner may rename them, until one is left to its default."""
        if self.through:
            return getattr(sys.modules[PROBES], self.through)(self.learner, **arguments)
        by_keyword = {name: value for name, value in arguments.items() if name not in self.positional}
        return self.function(*[arguments[name] for name in self.positional], **by_keyword)
