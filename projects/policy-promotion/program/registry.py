"""Freezing, verifying, promoting and rolling back. The learner's `model` makes each decision."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlbase.errors import UsageError
from rlbase.files import write_atomically
from rlbase.formats import printable
from rlkit.network import MANIFEST, WEIGHTS
from rlkit.policy import Policy

from .ledger import Ledger, Reference, Refused
from .protocols import Protocol, Record, encoded, sha256

ARTIFACT, SHORT, MIN_PREFIX = "artifact.json", 12, 6
REPAIR = "Next: delete that folder, and restore it from a backup or freeze the same policy again."
FAULTS = {
    "changed": "it, or a script of its, is not what was frozen under this name and version. Raise its version",
    "overlap": "a seed is for both tuning and acceptance",
    "repeat": "a seed is listed twice",
}


@dataclass
class Artifact:
    digest: str
    manifest: Record
    policy: Policy

    @property
    def fields(self) -> Record:
        return self.manifest | {"weights": sha256(self.policy.weights)}


def policy_fields(policy: Policy) -> Record:
    """Its part of an artifact's manifest."""
    described = policy.manifest.model_dump()
    action, layers = described["action"], described["layers"]
    return {
        "kind": described["kind"],
        "architecture": {"observations": described["observations"], "layers": layers},
        "normaliser": described["normaliser"],
        "action_rule": action.pop("rule"),
        "mask": action.pop("mask"),
        "action_distribution": action,
        "start_state": [layer["start"] for layer in layers if layer["start"]],
    }


def title(protocol: Record) -> str:
    return f"{protocol['name']}, version {protocol['version']}"


@dataclass
class Registry:
    folder: Path
    ledger: Ledger
    model: Any

    def freeze(self, policy: Policy, protocol: Protocol, name: str | None) -> str:
        """The files come first and their record after, so whatever is recorded is whole."""
        self.require_sound(protocol)
        # A replaced protocol can still restore an artifact that was frozen with it.
        if (frozen := self.protocols()) and protocol.record not in frozen:
            self.require_current(protocol)
        manifest = {"schema": 1} | policy_fields(policy) | protocol.world
        digest = str(self.model.artifact_digest(policy.weights, manifest))
        if name and self.ledger.read(f"name/{name}") not in (None, digest.encode()):
            raise Refused(f"The name {name!r} is another artifact's. Names are never reused.")
        self._write(f"protocol/{protocol.rules.name}/{protocol.rules.revision}", encoded(protocol.record))
        files = policy.files | {ARTIFACT: encoded(manifest)}
        listing = encoded({file: sha256(content) for file, content in files.items()})
        # Freezing the same policy again restores a damaged copy, but only to the bytes that were recorded.
        if self.ledger.read(f"artifact/{digest}") in (None, listing):
            for file, content in files.items():
                write_atomically(self.place(digest) / file, content)
            self._write(f"artifact/{digest}", listing)
        if name:
            self._write(f"name/{name}", digest.encode())
        return self.artifact(digest).digest

    def require_sound(self, protocol: Protocol) -> None:
        if faults := list(self.model.protocol_faults(protocol.record, self.protocols())):
            raise Refused(f"The protocol is refused: {'; '.join(FAULTS[fault] for fault in faults)}.")

    def require_current(self, protocol: Protocol) -> None:
        """Or someone's trial file, or an old checkout, would quietly become the team's rules."""
        in_force, rules = self.in_force(), protocol.rules
        if rules.name != in_force["name"] or rules.revision < in_force["version"]:
            raise Refused(
                f"The protocol in force is {title(in_force)}, and this is {title(protocol.record)}. "
                "Only a higher version of the same name replaces it."
            )

    def protocols(self) -> list[Record]:
        return [json.loads(content) for content in self.ledger.under("protocol/").values()]

    def in_force(self) -> Record:
        return max(self.protocols(), key=lambda one: one["version"])

    def place(self, digest: str) -> Path:
        return self.folder / "artifacts" / digest

    def find(self, words: str) -> str:
        words = printable(words)
        found = set(self.digests(words.lower())) if len(words) >= MIN_PREFIX else set()
        if words not in found and (named := self.ledger.read(f"name/{words}")):
            found.add(named.decode())
        if len(found) > 1:
            raise UsageError(f"{words!r} fits several artifacts. Give one's digest: {', '.join(sorted(found))}.")
        if not found:
            raise UsageError(
                f"{words!r} is not the name of an artifact, nor {MIN_PREFIX} or more digits of one's digest."
            )
        return found.pop()

    def digests(self, start: str = "") -> list[str]:
        return [name.partition("/")[2] for name in self.ledger.under(f"artifact/{start}")]

    def labels(self, *digests: str | None) -> dict[str | None, str]:
        names = {content.decode(): name.partition("/")[2] for name, content in self.ledger.under("name/").items()}
        short = {digest: digest[:SHORT] if digest else "nothing" for digest in digests}
        return {digest: f"{names[digest]} ({text})" if digest in names else text for digest, text in short.items()}

    def artifact(self, digest: str) -> Artifact:
        """Read once and checked in memory, so what is returned is what was verified."""
        folder = self.place(digest)
        files = {file.name: file.read_bytes() for file in folder.glob("[!.]*") if file.is_file()}
        if not (listing := self.ledger.read(f"artifact/{digest}")):
            raise Refused(f"The registry is damaged: it has no record of the artifact {digest}.")
        try:
            if damaged := list(self.model.damaged_files(json.loads(listing), files)):
                raise ValueError(f"missing, changed or not listed: {', '.join(damaged)}")
            manifest, policy = json.loads(files[ARTIFACT]), Policy.checked(json.loads(files[MANIFEST]), files[WEIGHTS])
            if self.model.artifact_digest(policy.weights, manifest | policy_fields(policy)) != digest:
                raise ValueError("its files do not have its digest")
        except (ValueError, KeyError, UsageError) as error:
            raise Refused(f"The artifact in {folder} is damaged ({error}). {REPAIR}") from None
        return Artifact(digest, manifest, policy)

    def promote(self, digest: str, number: int | None) -> int:
        """Returns the decision that it rested on."""
        artifact = self.artifact(digest)
        if not (number := number or self.ledger.latest_decision(digest)):
            raise Refused(
                "It has not been evaluated on the acceptance seeds, so there is no evidence to promote it on."
            )
        decision = json.loads(self.ledger.decision(number))
        if decision["seeds"] != "acceptance":
            raise Refused(f"Decision {number} was made on the tuning seeds, which cannot promote.")
        if decision["protocol_digest"] != sha256(encoded(self.in_force())):
            raise Refused(f"Decision {number} was made under a protocol that has been replaced. Evaluate it again.")
        reference = Reference(self.ledger, "promote", number)
        outcome = self.model.promote(reference, decision, digest)
        if outcome == "stale" and reference.read()[1] == digest:
            raise Refused("It is deployed already.")
        if outcome == "stale":
            moved = f"It was made at version {decision['version']} of the reference, which is at {reference.read()[0]}"
            raise Refused(f"Decision {number} is stale. {moved}. Evaluate it again.")
        if outcome != "promoted" and decision["candidate"] != digest:
            fields = self.model.changed_fields(decision["candidate_fields"], artifact.fields)
            raise Refused(f"Decision {number} is about another artifact. They differ in: {', '.join(fields)}.")
        if outcome != "promoted":
            raise Refused(f"Decision {number} is {decision['decision']}, so the incumbent stays.")
        return number

    def roll_back(self, reason: str, expected: str | None) -> str:
        moves = self.ledger.moves()
        if expected and (deployed := moves[-1]["artifact"] if moves else None) != expected:
            labels = self.labels(deployed, expected)
            raise Refused(f"What is deployed is {labels[deployed]}, and not {labels[expected]}.")
        if not (target := self.model.rollback_target(moves)):
            raise Refused("There is no earlier artifact to go back to.")
        self.artifact(target)
        if not Reference(self.ledger, "rollback", None, reason).swap(moves[-1]["version"], target):
            raise Refused("Someone else has just moved the reference. Look at the history first.")
        return str(target)

    def _write(self, name: str, content: bytes) -> None:
        try:
            self.model.write_once(self.ledger, name, content)
        except ValueError:
            raise Refused(f"Someone else has just frozen something else as {name}.") from None
