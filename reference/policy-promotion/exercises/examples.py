"""The arguments that each function is tried with, as (kind, arguments), and the inputs of a grading run."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .right import FIELDS, LIMITS, Record, paired_interval, sha

Cases = Iterator[tuple[str, Record]]
NAN, INFINITY = float("nan"), float("inf")


def hidden_inputs(rng: np.random.Generator) -> Record:
    draw = Examples(int(rng.integers(2**62)))
    changed = {"seed": draw.whole(1000, 10**6), "trials": draw.whole(20, 30), "runs": draw.whole(3, 4), "episodes": 3}
    changed |= {"gains": [draw.real(0.5, 0.8)], "spread": draw.real(0.5, 0.8), "alpha": draw.real(0.25, 0.35)}
    return {"cases": draw.whole(1, 2**62), "changed_conditions": {"errors": changed | {"margin": draw.real(0.2, 0.3)}}}


def episode(task: str, run: int, reward: float | None, length: int | None = 5, violations: int = 0) -> Record:
    return {"task": task, "run": run, "reward": reward, "length": length, "violations": violations}


def rows(task: str, scores: list[float], runs: list[int] | None = None, **more: Any) -> list[Record]:
    return [{"task": task, "run": run, "score": s, **more} for run, s in zip(runs or range(9), scores, strict=False)]


class Examples:
    """The first case of a kind is the smallest, since a finding shows the first that fails."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def real(self, low: float, high: float, *shape: int) -> Any:
        return self.rng.uniform(low, high, shape).round(2).tolist()

    def whole(self, low: int, high: int) -> Any:
        return int(self.rng.integers(low, high, endpoint=True))

    def names(self, count: int) -> list[str]:
        return [f"{number:x}" for number in self.rng.choice(np.arange(256, 4096), count, replace=False)]

    def artifact_digest(self) -> Cases:
        weights = repr(b"\x00\xff" + self.names(1)[0].encode())
        values = [
            "inference",
            [4, 2],
            {"mean": [self.real(1, 2)], "std": [0.5]},
            "categorical",
            "greedy",
            [True],
            [0.5],
        ]
        values += ["pole 1", ["Clip"], self.whole(50, 500), "sum", {"numpy": "2.4", "gym": "1.1"}]
        manifest = dict(zip(FIELDS, values, strict=True))
        empty: Record = {"mask": None, "start_state": None, "wrappers": [], "horizon": 0, "kind": "checkpoint"}
        for change in ({}, empty, {"simulator": "café", "frame_skip": 4}):
            yield "whole", {"weights": weights, "manifest": manifest | change}
        for field in FIELDS:
            yield "incomplete", {"weights": weights, "manifest": {k: v for k, v in manifest.items() if k != field}}
        for kind in ("training", None):
            yield "incomplete", {"weights": weights, "manifest": manifest | {"kind": kind}}

    def changed_fields(self) -> Cases:
        mean = self.real(1, 2)
        scaling = {"clip": 5, "mean": [mean, 3]}
        frozen = {"action_rule": "greedy", "horizon": self.whole(50, 500), "normaliser": scaling}
        changes: list[Record] = [{"action_rule": "sampled"}, {}]
        changes += [{"normaliser": scaling | {"mean": other}} for other in ([3, mean], [round(mean + 1e-9, 9), 3])]
        changes += [dict.fromkeys(frozen)]
        for change in changes:
            yield "values", {"manifest": frozen, "running": frozen | change}
        for value in (1, None):
            yield "absent", {"manifest": frozen | {"mask": value}, "running": frozen}
            yield "absent", {"manifest": frozen, "running": frozen | {"clip": value, "horizon": 7}}

    def protocol(self) -> Record:
        first = self.whole(10, 900)
        seeds = {"tuning_seeds": [0, first + 1], "acceptance_seeds": [first + 2, first, first + 3]}
        return {"name": "main", "version": self.whole(2, 5), "improvement": 0.5, **seeds}

    def protocol_faults(self) -> Cases:
        clean = self.protocol()
        a, b, c = clean["acceptance_seeds"]

        def case(frozen: list[Record] | None = None, **change: Any) -> Record:
            return {"protocol": clean | change, "frozen": [clean | one for one in frozen or []]}

        yield "seeds", case()
        yield "seeds", case(tuning_seeds=[1, b])
        yield "seeds", case(acceptance_seeds=[a, 0])
        yield "seeds", case(tuning_seeds=[])
        yield "seeds", case(acceptance_seeds=[a, b, a])
        yield "seeds", case(tuning_seeds=[1, 2, 1])
        yield "frozen", case([{}])
        yield "frozen", case([{"acceptance_seeds": [a, b]}])
        yield "frozen", case([{"improvement": 2}])
        yield "frozen", case([{"improvement": 2, "version": 1}])
        yield "frozen", case([{"improvement": 2, "name": "other"}])
        yield "frozen", case([{"version": 1}, {"improvement": 2}, {"version": 9}])
        yield "frozen", case([{}, {"improvement": 2}])
        yield "frozen", case([{"improvement": 2}, {}])
        yield "several", case([{}], tuning_seeds=[c, c])
        yield "several", case([{}], tuning_seeds=[a, b])

    def acceptance_uses(self) -> Cases:
        protocol = self.protocol()
        seeds, usual = protocol["acceptance_seeds"], {"name": "main", "version": protocol["version"]}

        def case(*changes: Record) -> Record:
            entries = [usual | {"seeds": seeds, "candidate": n, "decision": "accept"} for n in self.names(len(changes))]
            return {"protocol": protocol, "history": [a | b for a, b in zip(entries, changes, strict=True)]}

        yield "seeds", case({}, {})
        yield "seeds", case()
        yield "seeds", case({"seeds": protocol["tuning_seeds"]}, {})
        yield "seeds", case({"seeds": [1, seeds[1]]}, {"seeds": [*seeds, 1]}, {"seeds": seeds[:1]})
        zero = {"protocol": protocol | {"tuning_seeds": [1], "acceptance_seeds": [seeds[0], 0]}}
        yield "seeds", case({"seeds": [0, 1]}) | zero
        yield "labels", case({"version": 1}, {})
        yield "labels", case({"name": "other"}, {})
        yield "labels", case({"decision": "reject"}, {"decision": None}, {"decision": "inconclusive"}, {})
        yield "labels", case({"candidate": "same"}, {"candidate": "same"})

    def run_summaries(self) -> Cases:
        x, y, z, run = self.real(1, 2), self.real(3, 4), self.real(8, 9), self.whole(10, 99)
        tasks = {
            "a": {"failure_score": self.real(-9, -5), "deadline": 10},
            "b": {"failure_score": 0.5, "deadline": None},
        }

        def case(*episodes: Record) -> Record:
            return {
                "episodes": list(episodes),
                "tasks": {name: tasks[name] for name in sorted({e["task"] for e in episodes})},
            }

        yield "groups", case(episode("a", run, x, 2), episode("a", run, y, 3), episode("a", run, z, 9))
        yield "groups", case(episode("a", run, 0.0), episode("a", 9, y), episode("a", run, -z))
        yield "groups", case(episode("b", 1, x), episode("a", 2, y), episode("a", 1, z), episode("b", 1, y))
        yield "failures", case(episode("a", run, x), episode("a", run, None, None))
        yield (
            "failures",
            case(*(episode("a", run, reward, 8) for reward in (NAN, INFINITY, -INFINITY)), episode("a", run, y)),
        )
        yield "failures", case(episode("a", run, None, None), episode("b", run, None, None))
        yield "constraints", case(episode("a", run, x, 5, 2), episode("a", run, y, 5, 3), episode("a", run, z))
        yield "constraints", case(*(episode("a", run, x, length) for length in (9, 10, 11, 30)))
        yield "constraints", case(episode("a", run, NAN, 12, 2), episode("a", run, x, None), episode("a", run, y, 0))
        yield "constraints", case(episode("b", run, x, 1000))

    def paired_differences(self) -> Cases:
        runs, new, old = [9, self.whole(10, 50), 100], self.real(5, 9, 3), self.real(0, 4, 3)
        ours, theirs = rows("a", new, runs, episodes=2), rows("a", old, runs, episodes=2)
        more, others = (rows("b", self.real(*span, 3), runs, episodes=9) for span in ((10, 20), (30, 40)))
        pairs = {
            "one task": [(ours, theirs), (ours, theirs[::-1]), (ours[::-1], theirs[::-1])],
            "tasks": [
                (ours[:2] + more[:2], theirs[:2] + others[:2]),
                (ours + more, others + theirs),
                (ours[1:] + more[:2], theirs[1:] + others[:2]),
            ],
            "unpaired": [
                (ours[:2], theirs),
                (ours, theirs[:2]),
                (ours[:2], theirs[1:]),
                (ours, others),
                (ours[:1] + more[1:2], theirs[1:2] + others[:1]),
            ],
        }
        for kind, sides in pairs.items():
            yield from ((kind, {"candidate": one, "incumbent": other}) for one, other in sides)

    def paired_interval(self) -> Cases:
        yield "plain", {"differences": [2, -2, 3]}
        yield "plain", {"differences": [self.real(-3, -1), self.real(2, 5)]}
        yield "plain", {"differences": self.real(-3, 5, 40), "alpha": self.real(0.1, 0.3)}
        yield "plain", {"differences": [1.5] * 3}

    def judge_improvement(self) -> Cases:
        gains = [self.real(2, 3), self.real(4, 5), self.real(4, 5), self.real(8, 9)]
        (low, high), mean = paired_interval(gains), float(np.mean(gains))
        for margin in (low - 0.1, low + 0.1, mean + 0.1, high - 0.1, high + 0.1):
            yield "interval", {"differences": gains, "margin": round(margin, 2)}
        yield "interval", {"differences": gains, "margin": round(low + 0.1, 2), "alpha": 0.2}
        yield "interval", {"differences": [-gain for gain in gains], "margin": round(-high - 0.1, 2)}
        yield "interval", {"differences": [0.0, 0.0, 0.0], "margin": 0}
        yield "interval", {"differences": [2, -2, 3], "margin": 1}
        point = {"alpha": 0.05, "rule": "point"}
        for margin in (mean - 0.1, mean + 0.1):
            yield "point", {"differences": gains, "margin": round(margin, 2), **point}
        yield "point", {"differences": [2, -2, 3], "margin": 1, **point}
        yield "point", {"differences": gains, "margin": 0, **point, "rule": "median"}

    def gate(self) -> Cases:
        """In quarters, so that a sum is exact and a tie is one."""
        level, (digest, other) = self.whole(20, 80) / 4, self.names(2)
        clean: Record = dict.fromkeys(LIMITS, 0)

        def side(shifts: list[float], task: str = "a", **counts: Any) -> list[Record]:
            return rows(task, [level + shift for shift in shifts], **clean | counts)

        def case(
            new: list[Record], old: list[Record] | None, made_under: str = digest, floors: Any = (None,), **rules: Any
        ) -> Record:
            protocol = {"digest": digest, "improvement": 0.5, "alpha": 0.05, "rule": "interval", "limits": clean}
            protocol["tasks"] = {task: {"floor": floor} for task, floor in zip("ab", floors, strict=False)}
            return {
                "protocol": protocol | rules,
                "evidence": {"protocol": made_under, "candidate": new, "incumbent": old},
            }

        old, better, unsure = side([0, 0]), side([4, 4.25]), side([0, 3])
        yield "improvement", case(better, old)
        yield "improvement", case(unsure, old)
        yield "improvement", case(better, old, improvement=9)
        yield "improvement", case(unsure, old, rule="point")
        yield "improvement", case(side([2, 3]), old, alpha=0.4)
        yield "improvement", case(better, None)
        yield "identity", case(better, old, other)
        both, rivals = better + side([1, 3], "b"), side([-9, -9]) + side([-9, -7], "b")
        for floor in (2.25, 2, 1.5):
            yield "floors", case(both, rivals, floors=(None, level + floor))
        yield "floors", case(both, rivals, floors=(level + 5, level))
        yield "floors", case(side([-level - 1] * 2), None, floors=(0,))
        for name in LIMITS:
            yield "limits", case(side([4, 4.25], "a", **{name: 1}), old)
        for limit in (3, 4, None):
            yield "limits", case(side([4, 4.25], violations=2), old, limits=clean | {"violations": limit})
        yield "limits", case(better, side([0, 0], violations=1))
        yield "several", case(side([0, 3], late=1), old)
        yield "several", case(side([0, 3], violations=1, failures=1), old, other, floors=(level + 9,))
        listed = rows("a", [12, 10, 11, 9, 13], **clean)
        listed[2]["violations"] = 1
        yield "several", case(listed, rows("a", [10, 11, 8, 9, 12], **clean), rule="point")

    def write_once(self) -> Cases:
        ours, theirs = (repr(name.encode()) for name in self.names(2))
        for kind, holds, rival in (
            ("alone", {"other": theirs}, {}),
            ("alone", {"x": ours}, {}),
            ("alone", {"x": theirs}, {}),
            ("alone", {"x": repr(b"")}, {}),
            ("rival", {}, {"x": theirs}),
            ("rival", {}, {"x": ours}),
        ):
            yield kind, {"store": {"holds": holds, "rival_writes": rival}, "name": "x", "content": ours}

    def damaged_files(self) -> Cases:
        a, b, c = (repr(name.encode()) for name in self.names(3))
        whole = {"manifest": a, "weights": b}
        for files in (
            whole,
            whole | {"weights": c},
            {"weights": b},
            whole | {"extra": c},
            {"manifest": b, "weights": a},
        ):
            yield "plain", {"listed": {name: sha(whole[name]) for name in whole}, "files": files}
        yield (
            "plain",
            {"listed": {"b": sha(a), "c": sha(b), "empty": sha("b''")}, "files": {"a": a, "c": c, "empty": "b''"}},
        )

    def promote(self) -> Cases:
        (old, new, third), version = self.names(3), self.whole(1, 9)

        def case(verdict: str = "accept", artifact: str = new, **state: Any) -> Record:
            reference = {"version": version, "artifact": old, "rival_promotes": None} | state
            decision = {"decision": verdict, "candidate": new, "incumbent": old, "version": version}
            return {"reference": reference, "decision": decision, "artifact": artifact}

        yield "decisions", case()
        yield "decisions", case("reject")
        yield "decisions", case("inconclusive")
        yield "decisions", case(artifact=third)
        first = case(version=0)
        first["reference"]["artifact"], first["decision"] = None, first["decision"] | {"incumbent": None, "version": 0}
        yield "decisions", first
        moved = case(version=version + 1)
        moved["reference"]["artifact"] = third
        yield "stale", moved
        yield "stale", case(version=version + 2)
        yield "stale", case("reject", version=version + 2)
        yield "rival", case(rival_promotes=third)

    def rollback_target(self) -> Cases:
        names = dict(zip("abcd", self.names(4), strict=True))
        # A small letter is promoted, and a capital rolled back to.
        stories = {
            "promotions": ["ab", "", "a", "abc", "aba"],
            "rollbacks": ["abcB", "abA", "abAc", "abcBA", "abcBdB", "abacA", "abaB", "abcbC"],
        }
        for kind, some in stories.items():
            for story in some:
                moves = [
                    {"action": "promote" if c.islower() else "rollback", "artifact": names[c.lower()]} for c in story
                ]
                yield kind, {"history": moves}
