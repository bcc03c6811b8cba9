"""What a project writes its checks with."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from rlgrade.judge.answers import Answers, question
from rlgrade.judge.probe_result import ProbeResult
from rlgrade.judge.session import Session

Inputs = TypeVar("Inputs")
Value = TypeVar("Value")


@dataclass
class Run(Generic[Inputs]):
    """All that a judge has: the inputs to try, the learner's code through probes, and expected values."""

    session: Session
    inputs: Inputs
    answers: Answers
    seconds: float = 60
    _known: dict[str, Any] = field(default_factory=dict)

    def probe(self, name: str, call: str, /, **arguments: Any) -> ProbeResult:
        """Several checks may judge one observation, so the same request is made only once."""
        return self.once([name, arguments], lambda: self.probe_again(name, call, **arguments))

    def once(self, key: list[Any], compute: Callable[[], Value]) -> Value:
        if (text := json.dumps(key)) not in self._known:
            self._known[text] = compute()
        return cast(Value, self._known[text])

    def forget(self) -> None:
        self._known.clear()

    def probe_again(self, name: str, call: str, /, **arguments: Any) -> ProbeResult:
        self.session.load()
        return self.session.call(name, call, arguments, self.seconds)

    def ask(self, name: str, /, **arguments: Any) -> Any:
        return self.answers.ask(question(name, arguments))


@dataclass(frozen=True)
class Subject:
    """A function of the learner's, or one use of it, as in `loss(method='ppo')`.

    It is skipped while one that it `needs` fails. It is checked, but not diagnosed, while one that it `may_use` does.
    """

    label: str
    needs: tuple["Subject", ...] = ()
    if_slow: str | None = None
    may_use: tuple["Subject", ...] = ()

    @property
    def function(self) -> str:
        return self.label.partition("(")[0]

    def check(self, judge: Callable[[Run[Any]], None]) -> "Check":
        """Decorate a judge that raises Failure. Its docstring is the clause, and is shown with the finding."""
        return Check(judge.__name__, " ".join((judge.__doc__ or "").split()), self, judge)


@dataclass(frozen=True)
class Check:
    name: str
    clause: str
    subject: Subject
    judge: Callable[[Run[Any]], None]
