"""Playing a protocol's episodes for the candidate and the incumbent, and recording what the gate makes of them."""

import math
from dataclasses import dataclass
from itertools import pairwise, product

from rlbase.errors import UsageError
from rlbase.progress import progress_bar
from rlkit.cache import FILE, open_cache
from rlkit.outcomes import Outcome
from rlkit.sandboxed import Place, Sandboxed

from .caveats import does_not_prove
from .ledger import Reference, Refused, now
from .protocols import STRIDE, Protocol, Record, encoded, sha256
from .registry import Artifact, Registry


@dataclass
class Trial:
    registry: Registry
    protocol: Protocol
    place: Place
    tuning: bool
    earlier_uses: list[Record] | None = None

    @property
    def runs(self) -> list[int]:
        return sorted(self.protocol.rules.tuning_seeds if self.tuning else self.protocol.rules.acceptance_seeds)

    def decide(self, digest: str) -> Record:
        registry, model, rules = self.registry, self.registry.model, self.protocol.record
        candidate = self._admitted(digest)
        version, deployed = Reference(registry.ledger).read()
        if deployed == digest:
            raise Refused("It is deployed already.")
        incumbent = registry.artifact(deployed) if deployed else None
        episodes = {"candidate": self._play(candidate), "incumbent": incumbent and self._play(incumbent)}
        runs = {side: played and list(model.run_summaries(played, rules["tasks"])) for side, played in episodes.items()}
        made_under, in_force = (sha256(encoded(one)) for one in (rules, registry.in_force()))
        verdict = model.gate(rules | {"digest": in_force}, {"protocol": made_under, **runs})
        differences = list(model.paired_differences(*runs.values())) if incumbent else []
        record = {
            "schema": 1,
            "decision": verdict["decision"],
            "criteria": verdict["criteria"],
            "decided_at": now(),
            "seeds": "tuning" if self.tuning else "acceptance",
            "acceptance_uses": model.acceptance_uses(rules, self.earlier_uses) + (not self.tuning),
            "candidate": digest,
            "candidate_fields": candidate.fields,
            "incumbent": deployed,
            "version": version,
            "protocol": rules,
            "protocol_digest": made_under,
            "protocol_in_force": in_force,
            "mean": verdict["mean"],
            "interval": model.paired_interval(differences, rules["alpha"]) if incumbent else None,
            "differences": differences,
            "runs": runs,
            "episodes": episodes,
        }
        moves = pairwise(registry.ledger.moves())
        withdrawn = any(one["artifact"] == digest and then["action"] == "rollback" for one, then in moves)
        return record | {"does_not_prove": does_not_prove(record, withdrawn)}

    def _admitted(self, digest: str) -> Artifact:
        registry, artifact = self.registry, self.registry.artifact(digest)
        registry.require_sound(self.protocol)
        registry.require_current(self.protocol)
        if self.protocol.record not in registry.protocols():
            raise Refused("This protocol has not been frozen. Freeze the candidate with it first.")
        if artifact.manifest["kind"] != "inference":
            raise Refused(
                "This is a checkpoint to resume training from. Export a policy for inference, and freeze that."
            )
        if fields := list(registry.model.changed_fields(artifact.manifest, artifact.manifest | self.protocol.world)):
            other = f"It was frozen under other conditions, which differ in: {', '.join(fields)}"
            raise Refused(f"{other}. Freeze it again, which makes a new artifact.")
        if len(self.runs) < 2:
            raise UsageError("--tuning needs at least two tuning_seeds in the protocol.")
        return artifact

    def _play(self, artifact: Artifact) -> list[Record]:
        """Outcomes are kept, so the incumbent plays once, and asking again cannot bring better luck."""
        protocol, episodes = self.protocol, []
        seeds = [run * STRIDE + i for run, i in product(self.runs, range(protocol.rules.episodes_per_run))]
        setting = sha256(encoded([artifact.digest, protocol.world, protocol.rules.sandbox.model_dump()]))
        with open_cache(self.registry.folder / FILE) as cache:
            for task, environment in protocol.environments.items():
                rules = environment.rules_for(artifact.policy.manifest.action.distribution)
                keys = {seed: " ".join([setting, *rules, str(seed), task]) for seed in seeds}
                known = cache.known(keys.values())
                if waiting := [(seed, seed) for seed in seeds if keys[seed] not in known]:
                    runner = Sandboxed(artifact.policy, environment, protocol.allowance, self.place)
                    with progress_bar(f"{artifact.digest[:8]} in {task}", len(waiting), aside=True) as advance:
                        for seed, outcome in runner.outcomes(waiting):
                            self._count_use(artifact)
                            cache.keep(keys[seed], outcome)
                            advance()
                self._count_use(artifact)
                # Read back, so that evaluations which ran at once rest on the same outcomes.
                known = cache.known(keys.values())
                episodes += [_episode(task, seed, known[keys[seed]]) for seed in seeds]
        return episodes

    def _count_use(self, candidate: Artifact) -> None:
        """At the first outcome: an evaluation that stops halfway has been seen, and one that cannot start has not."""
        if self.earlier_uses is None:
            rules = self.protocol.rules
            use = {"name": rules.name, "version": rules.revision, "candidate": candidate.digest, "decision": None}
            self.earlier_uses = self.registry.ledger.add_use(use | {"seeds": self.runs})


def _episode(task: str, seed: int, outcome: Outcome) -> Record:
    if outcome["status"] == "ok" and not math.isfinite(outcome["reward"]):
        outcome = outcome | {"status": "nan", "detail": f"returned {outcome['reward']}", "reward": None}
    return {"task": task, "run": seed // STRIDE, "seed": seed, **outcome}
