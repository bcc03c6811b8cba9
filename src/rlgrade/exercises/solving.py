"""Computing an exercise's table: drawing its cases, and running the oracle and the known mistakes on them."""

import inspect
import json
import re
import traceback
import zlib
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from rlgrade.exercises.compare import Comparer
from rlgrade.exercises.definition import Arguments, CaseSource, Exercise, MistakeDefinition
from rlgrade.exercises.distributions import stored_distribution
from rlgrade.exercises.edges import AnnotatedCase, EdgeCase
from rlgrade.exercises.gradients import gradient
from rlgrade.exercises.slips import AuthorError, SourceLocation, blaming_author
from rlgrade.exercises.tables import Case, MistakenForm, Outcome, Table, stored_result
from rlgrade.worker.values import decode, encode

# What a mistaken formula raises on a case that it was not made for. Anything else is the author's slip.
ACCIDENTS = (ArithmeticError, LookupError, TypeError, ValueError)
IDENTICAL = Comparer(absolute=0, relative=1e-9, allows_extra_keys=False)


def solve(exercise: Exercise, seed: int) -> Table:
    """Return the cases of each check, with the oracle's outcome for each."""
    table, indices = Table(cases=[], checks={}), dict[str, int]()
    for check, source in exercise.sources.items():
        # Each check starts from the same state, so that adding one changes no other, and two can share their cases.
        rng = np.random.default_rng([seed, zlib.crc32(exercise.spec.name.encode())])
        table.checks[check] = []
        for location, arguments in _drawn(exercise, source, rng):
            encoded = _encoded(exercise, arguments, location)
            identity = json.dumps(encoded)
            if identity not in indices:
                indices[identity] = len(table.cases)
                case = Case(arguments=encoded, expected=_expected(exercise, encoded, location))
                case.is_edge = isinstance(arguments, EdgeCase)
                if isinstance(arguments, AnnotatedCase):
                    case.scale, case.note = arguments.scale, arguments.note
                table.cases.append(case)
            if indices[identity] not in table.checks[check]:
                table.checks[check].append(indices[identity])
        if not table.checks[check]:
            raise AuthorError(SourceLocation.of(source), f"{source.__name__} yields no case.")
    return table


def solve_mistakes(exercise: Exercise, table: Table) -> list[MistakenForm]:
    """Return each form of each known mistake, with its outcomes where they are not the oracle's."""
    forms = []
    ordinary = [index for index, case in enumerate(table.cases) if not case.is_edge]
    for mistake in exercise.mistakes:
        with blaming_author(exercise.folder):
            by_case = [_mistaken_outcomes(exercise, mistake, case) for case in table.cases]
        if ordinary and all(by_case[index][-1].is_accident for index in ordinary):
            with blaming_author(exercise.folder):  # It never works, so run it again to show the author why.
                list(_forms(mistake, _with_defaults(exercise, table.cases[ordinary[0]].arguments)))
        for number in range(max(map(len, by_case))):
            # An exception ends a generator, so it is the outcome of the later forms too.
            outcomes = [outcomes[min(number, len(outcomes) - 1)] for outcomes in by_case]
            differing = {
                index: outcome
                for index, (outcome, case) in enumerate(zip(outcomes, table.cases, strict=True))
                if IDENTICAL.difference(outcome.model_dump(), case.expected.model_dump())
            }
            forms.append(MistakenForm(mistake=mistake.name, outcomes=differing))
    return forms


def _drawn(exercise: Exercise, source: CaseSource, rng: np.random.Generator) -> Iterator[tuple[SourceLocation, Any]]:
    """Yield each case of a check, with the line that yielded it."""
    start = SourceLocation.of(source)
    with blaming_author(exercise.folder):
        cases = source(rng)
        if cases is None or isinstance(cases, Mapping):
            raise AuthorError(start, f"{source.__name__} should yield each case, and not return one.")
        for arguments in cases:
            frame = getattr(cases, "gi_frame", None)
            yield SourceLocation(start.file, frame.f_lineno if frame else start.line), arguments


def _encoded(exercise: Exercise, arguments: Any, location: SourceLocation) -> Arguments:
    """Return a case as JSON data, in the order of the oracle's arguments."""
    spec = exercise.spec
    if not isinstance(arguments, Mapping):
        raise AuthorError(location, f"A case is a dict of arguments by name, and this is a {type(arguments).__name__}.")
    try:
        exercise.signature.bind(**arguments, **_no_randomness(exercise))
        encoded = {name: encode(arguments[name]) for name in exercise.signature.parameters if name in arguments}
    except TypeError as error:
        signature = f"{spec.name}({', '.join(exercise.signature.parameters)})"
        raise AuthorError(location, f"This case does not fit {signature}: {error}.") from None
    for name in spec.gradients:
        if not (isinstance(arguments.get(name), np.ndarray) and arguments[name].dtype.kind == "f"):
            raise AuthorError(location, f"{name} gets a gradient, so it has to be a NumPy array of floats.")
    return encoded


def _expected(exercise: Exercise, encoded: Arguments, location: SourceLocation) -> Outcome:
    def oracle(arguments: Arguments) -> Any:
        return exercise.oracle(**deepcopy(arguments))

    arguments = _with_defaults(exercise, encoded)
    with blaming_author(exercise.folder, f", for the case at line {location.line}."):
        try:
            result = oracle(arguments)
        except Exception as error:
            if not _is_deliberate(error, exercise.folder):
                raise
            return Outcome(raises=type(error).__name__)
    try:
        outcome = _outcome(exercise, result, oracle, arguments)
    except ValueError as error:
        raise AuthorError(exercise.location, f"The result of {exercise.spec.name} cannot be used: {error}.") from None
    if unreadable := re.search(r'"<(\w+)>"', json.dumps(outcome.result)):
        raise AuthorError(
            exercise.location, f"{exercise.spec.name} returns a {unreadable[1]}, which is not plain data."
        )
    return outcome


def _mistaken_outcomes(exercise: Exercise, mistake: MistakeDefinition, case: Case) -> list[Outcome]:
    """Return an outcome for each form, up to and with the first that raises."""

    def form(number: int, arguments: Arguments) -> Any:
        return next(islice(_forms(mistake, arguments), number, None))

    outcomes, arguments = [], _with_defaults(exercise, case.arguments)
    try:
        with np.errstate(all="ignore"):
            for number, result in enumerate(_forms(mistake, arguments)):
                outcomes.append(_outcome(exercise, result, partial(form, number), arguments))
    except Exception as error:
        is_deliberate = _is_deliberate(error, exercise.folder)
        if not is_deliberate and not isinstance(error, ACCIDENTS):
            raise
        outcomes.append(Outcome(raises=type(error).__name__, is_accident=not is_deliberate))
    if not outcomes:
        raise AuthorError(SourceLocation.of(mistake.function), f"{mistake.name} yields no result for some case.")
    return outcomes


def _forms(mistake: MistakeDefinition, arguments: Arguments) -> Iterator[Any]:
    """Yield the result of each form of a mistake, which gets the arguments that it names."""
    parameters = inspect.signature(mistake.function).parameters
    takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
    taken = deepcopy({name: value for name, value in arguments.items() if takes_all or name in parameters})
    if inspect.isgeneratorfunction(mistake.function):
        yield from mistake.function(**taken)
    else:
        yield mistake.function(**taken)


def _outcome(exercise: Exercise, result: Any, function: Callable[[Arguments], Any], arguments: Arguments) -> Outcome:
    if exercise.spec.draws:
        return Outcome(result=stored_distribution(result))
    gradients = {name: gradient(function, arguments, name).tolist() for name in exercise.spec.gradients}
    return Outcome(result=stored_result(result), gradients=gradients)


def _with_defaults(exercise: Exercise, encoded: Arguments) -> Arguments:
    bound = exercise.signature.bind(**decode(encoded), **_no_randomness(exercise))
    bound.apply_defaults()
    return dict(bound.arguments)


def _no_randomness(exercise: Exercise) -> dict[str, None]:
    """An oracle gives the whole distribution, so it gets None for its source of randomness."""
    return {exercise.spec.draws: None} if exercise.spec.draws else {}


def _is_deliberate(error: Exception, folder: Path) -> bool:
    """Return whether a `raise` statement of the author's raised this, and not a library or Python itself."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return Path(frame.filename).is_relative_to(folder) and bool(re.search(r"\braise\b", frame.line or ""))
