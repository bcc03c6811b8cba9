"""The commands of run.py."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rlbase.errors import UsageError
from rlbase.files import out_folder, write_atomically
from rlbase.formats import printable
from rlbase.options import Confinement, Implementation, Jobs, Scheduler, Unconfined, backend_for, new_app
from rlgrade.learner.programs import checked_model
from rlgrade.worker.tasks import plain
from rlkit.policy import load_policy
from rlkit.sandboxed import Place

from . import page
from .evidence import Trial
from .ledger import Reference, Refused, open_ledger
from .protocols import Protocol, encoded, sha256
from .registry import Registry, policy_fields, title

app = new_app()
EXIT_CODES, REFUSED = {"accept": 0, "reject": 4, "inconclusive": 5}, 6
Folder = Annotated[Path | None, typer.Option("--registry", metavar="DIR", help="Default: registry.")]
Which = Annotated[str, typer.Argument(metavar="ARTIFACT", help="Its name, or the start of its digest.")]
Rules = Annotated[Path, typer.Argument(metavar="PROTOCOL.toml")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]


@app.callback()
def options(registry: Folder = None, implementation: Implementation = None) -> None:
    """A registry of policies. Exit codes: 0 done or accept, 4 reject, 5 inconclusive, 6 refused or damaged."""


@app.command()
def freeze(
    context: typer.Context,
    policy: Annotated[Path, typer.Argument(help="A policy's folder.")],
    protocol: Rules,
    name: Annotated[str | None, typer.Option(help="To call it by. A name is never reused.")] = None,
    registry: Folder = None,
    implementation: Implementation = None,
) -> None:
    """Store a copy of a policy, bound to a protocol's simulator, and print its digest."""
    if name is not None and not (name.isprintable() and 0 < len(name) <= 100):
        raise UsageError("--name is 1 to 100 printable characters.")
    loaded, rules = load_policy(policy), Protocol.read(protocol)
    with _opened(context, create=True) as opened:
        print(opened.freeze(loaded, rules, name))
        print(f"The protocol in force is {title(opened.in_force())}.", file=sys.stderr)


@app.command()
def evaluate(
    context: typer.Context,
    artifact: Which,
    protocol: Rules,
    tuning: Annotated[bool, typer.Option("--tuning", help="Use the tuning seeds, which cannot promote.")] = False,
    as_json: AsJson = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    sandbox: Confinement = None,
    no_sandbox: Unconfined = False,
    registry: Folder = None,
    implementation: Implementation = None,
) -> None:
    """Play it and the deployed artifact on the same seeds, and record the gate's decision."""
    rules, place = Protocol.read(protocol), Place(jobs, scheduler, backend_for(sandbox, no_sandbox))
    with _opened(context) as opened:
        record = plain(Trial(opened, rules, place, tuning).decide(opened.find(artifact)))
        number = opened.ledger.add_decision(record, encoded(record))
        _show(context, opened, number, as_json)
    raise typer.Exit(EXIT_CODES[record["decision"]])


@app.command()
def promote(
    context: typer.Context,
    artifact: Which,
    decision: Annotated[int | None, typer.Option(min=1, max=2**62, metavar="N", help="Default: its latest.")] = None,
    registry: Folder = None,
    implementation: Implementation = None,
) -> None:
    """Deploy it, if it was accepted and nothing has moved since."""
    with _opened(context) as opened:
        number = opened.promote(digest := opened.find(artifact), decision)
        _say(f"Promoted {artifact}, on decision {number}. Serve {opened.place(digest).resolve()}")


@app.command()
def rollback(
    context: typer.Context,
    reason: Annotated[str, typer.Option(help="For the history.")] = "",
    expected: Annotated[
        str | None, typer.Option("--from", metavar="ARTIFACT", help="Only if this is deployed, so a retry is safe.")
    ] = None,
    registry: Folder = None,
    implementation: Implementation = None,
) -> None:
    """Undo the latest promotion that still stands."""
    with _opened(context) as opened:
        digest = opened.roll_back(
            printable(" ".join(reason.split())), None if expected is None else opened.find(expected)
        )
        _say(f"Rolled back to {opened.labels(digest)[digest]}. Serve {opened.place(digest).resolve()}")


@app.command()
def verify(
    context: typer.Context,
    artifact: Annotated[str | None, typer.Argument(help="Default: all, or with --serving the deployed one.")] = None,
    serving: Annotated[Path | None, typer.Option(metavar="POLICY", help="Hold a server's copy against it.")] = None,
    protocol: Annotated[Path | None, typer.Option(metavar="TOML", help="And this simulator and Python.")] = None,
    registry: Folder = None,
    implementation: Implementation = None,
) -> None:
    """Check that artifacts and decisions are as they were stored."""
    with _opened(context) as opened:
        if artifact is None and not (serving or protocol):
            opened.ledger.check()
            digests = {*opened.digests(), *(move["artifact"] for move in opened.ledger.moves())}
            _verify(opened, sorted(digests), [row["number"] for row in opened.ledger.decisions()])
            return
        if not (digest := Reference(opened.ledger).read()[1] if artifact is None else opened.find(artifact)):
            raise Refused("Nothing is deployed.")
        frozen = running = opened.artifact(digest).fields
        if serving:
            served = load_policy(serving)
            running = running | policy_fields(served) | {"weights": sha256(served.weights)}
        running = running | (Protocol.read(protocol).world if protocol else {})
        if fields := list(opened.model.changed_fields(frozen, running)):
            raise Refused(f"That is not {opened.labels(digest)[digest]}. They differ in: {', '.join(fields)}.")
        _verify(opened, [digest], list(filter(None, [opened.ledger.latest_decision(digest)])))


@app.command()
def history(
    context: typer.Context,
    decision: Annotated[int | None, typer.Argument(min=1, max=2**62, help="Show it, and write its files anew.")] = None,
    last: Annotated[int, typer.Option(min=1, max=2**62, metavar="N", help="Decisions, and moves.")] = 20,
    as_json: AsJson = False,
    registry: Folder = None,
    implementation: Implementation = None,
) -> None:
    """List the latest decisions and moves, and say what is deployed."""
    with _opened(context) as opened:
        if decision:
            _show(context, opened, decision, as_json)
            return
        decisions, moves = opened.ledger.decisions(last), opened.ledger.moves(last)
        deployed = moves[-1]["artifact"] if moves else None
        if as_json:
            folder = deployed and str(opened.place(deployed).resolve())
            state = {"schema": 1, "deployed": deployed, "folder": folder}
            print(json.dumps(state | {"decisions": decisions, "moves": moves}))
            return
        labels = opened.labels(deployed, *(one["candidate"] for one in decisions), *(one["artifact"] for one in moves))
    _say("Decisions:")
    for one in decisions:
        what = f"{one['decision']}, {labels[one['candidate']]}, {one['seeds']} seeds"
        _say(f"{one['at']}  decision {one['number']}: {what}")
    _say("Moves:")
    for one in moves:
        why = f"on decision {one['decision']}" if one["decision"] else one["reason"] or "no reason given"
        _say(f"{one['at']}  version {one['version']}: {one['action']} to {labels[one['artifact']]}, {why}")
    _say(f"Deployed: {labels[deployed]}")


@contextmanager
def _opened(context: typer.Context, create: bool = False) -> Iterator[Registry]:
    """The two options that every command has may stand before it or after it."""
    before = context.parent.params if context.parent else {}
    folder, implementation = (context.params[name] or before.get(name) for name in ("registry", "implementation"))
    model, folder = checked_model(context.obj, implementation).module(), out_folder(Path(folder or "registry"))
    try:
        with open_ledger(folder, create) as ledger:
            yield Registry(folder, ledger, model)
    except Refused as refusal:
        print(printable(str(refusal)), file=sys.stderr)
        raise typer.Exit(REFUSED) from None


def _show(context: typer.Context, opened: Registry, number: int, as_json: bool) -> None:
    content, file = opened.ledger.decision(number), _record_file(opened, number)
    record = json.loads(content)
    labels = opened.labels(record["candidate"], record["incumbent"])
    write_atomically(file, content)
    page.write(context.obj.course, file.with_suffix(".html"), record, labels)
    if as_json:
        print(json.dumps(record | {"number": number}))
        return
    _say(
        f"Decision {number}: {record['decision']}. {labels[record['candidate']]} against {labels[record['incumbent']]}."
    )
    for name, verdict, needs, found in page.criteria(record):
        _say(f"  {verdict:<13}{name}: {found}; needs {needs}")
    for side, task, seed, cause, detail in page.failed_episodes(record)[:1]:
        _say(f"The first episode to fail was the {side}'s, in {task} with the seed {seed}: {cause}, {detail}")
    _say(f"{page.uses(record)}\nOpen {file.with_suffix('.html').resolve()}")


def _verify(opened: Registry, digests: list[str], numbers: list[int]) -> None:
    def check_decision(number: int) -> None:
        content, file = opened.ledger.decision(number), _record_file(opened, number)
        if file.is_file() and file.read_bytes() != content:
            raise Refused(f"{file} is not the recorded decision. `history {number}` writes it anew.")

    checks: list[Callable[[], object]] = [partial(opened.artifact, digest) for digest in digests]
    problems = []
    for check in checks + [partial(check_decision, number) for number in numbers]:
        try:
            check()
        except Refused as problem:
            problems.append(str(problem))
    if problems:
        raise Refused("\n".join(problems))
    _say(f"Intact. Artifacts checked: {len(digests)}. Decisions checked: {len(numbers)}.")


def _record_file(opened: Registry, number: int) -> Path:
    return opened.folder / "decisions" / f"{number}.json"


def _say(text: str) -> None:
    print(printable(text))
