"""A decision as a page, and in a few lines."""

from pathlib import Path

from rlgrade.render.sections import Section, table, write_page
from rlgrade.results import Chart, Row, Series, Table

from .evidence import task_mean
from .protocols import Record

COUNTS = ("violations", "failures", "late")
FAILURES_LISTED = 50


def criteria(record: Record) -> list[list[str]]:
    """Each one's name, its verdict, what it needs and what was found."""
    rules, ours = record["protocol"], record["runs"]["candidate"]
    gain = "no incumbent"
    if record["interval"]:
        gain = "{:+.4g}, {:g}% interval {:+.4g} to {:+.4g}".format(
            record["mean"], 100 * (1 - rules["alpha"]), *record["interval"]
        )
    needed = "an interval above" if rules["rule"] == "interval" else "a mean of at least"
    facts = {
        "protocol": (f"the one in force, {record['protocol_in_force'][:12]}", record["protocol_digest"][:12]),
        "improvement": (f"{needed} {rules['improvement']:+g}", gain),
    }
    for task, floor in sorted((name, one["floor"]) for name, one in rules["tasks"].items()):
        facts[f"floor {task}"] = "nothing" if floor is None else f"at least {floor:g}", f"{task_mean(ours, task):.6g}"
    for name in COUNTS:
        facts[name] = f"at most {rules['limits'][name]}", str(sum(run[name] for run in ours))
    return [[name, record["criteria"][name], *pair] for name, pair in facts.items()]


def uses(record: Record) -> str:
    count = record["acceptance_uses"]
    return f"The acceptance seeds have been used {'once' if count == 1 else f'{count} times'}" + (
        "." if record["seeds"] == "tuning" else ", counting this evaluation."
    )


def write(course: Path, file: Path, record: Record, labels: dict[str | None, str]) -> None:
    rows = [Row(cells=cells, mark="" if cells[1] == "pass" else "not met") for cells in criteria(record)]
    verdicts = Table(title="All are required", columns=["Criterion", "Verdict", "Needs", "Found"], rows=rows)
    sections = [
        Section("Criteria", [], tables=[verdicts]),
        Section("What this does not prove", record["does_not_prove"]),
        _paired(record),
        _failures(record),
        _identity(record),
    ]
    versus = f"{labels[record['candidate']]} against {labels[record['incumbent']]}, on the {record['seeds']} seeds."
    write_page(course, file, f"Decision {file.stem}: {record['decision']}", [versus, uses(record)], sections)


def _paired(record: Record) -> Section:
    ours, theirs, rules = record["runs"]["candidate"], record["runs"]["incumbent"], record["protocol"]

    def both(place: int, key: str) -> str:
        values = [side[place][key] for side in (ours, theirs) if side]
        return " / ".join("none" if value is None else f"{value:.4g}" for value in values)

    def gain(new: float, old: float | None) -> list[str]:
        return [f"{new:.4g}", *(["", ""] if old is None else [f"{old:.4g}", f"{new - old:+.4g}"])]

    tasks = (
        [task, *gain(task_mean(ours, task), theirs and task_mean(theirs, task))] for task in sorted(rules["tasks"])
    )
    runs = (
        [run["task"], str(run["run"]), *gain(run["score"], theirs and theirs[place]["score"])]
        + [both(place, key) for key in (*COUNTS, "length")]
        for place, run in enumerate(ours)
    )
    sides, charts = ["Candidate", "Incumbent", "Gain"], []
    tables = [
        table("Mean score in each task", ["Task", *sides], tasks),
        table("Each run, with pairs as candidate / incumbent", ["Task", "Run", *sides, *COUNTS, "length"], runs),
    ]
    if gains := record["differences"]:
        places = list(range(1, len(gains) + 1))
        series = [Series(label="gain", x=places, y=gains, style="points")]
        series += [Series(label="margin", x=[1, len(gains)], y=[rules["improvement"]] * 2, style="reference")]
        charts = [
            Chart(title="Each run's gain, over all tasks", x_label="run, in seed order", y_label="gain", series=series)
        ]
    text = (
        f"Each run has {rules['episodes_per_run']} episodes in each task. The interval counts runs, and not episodes."
    )
    return Section("Paired results", [text], charts, tables)


def _failures(record: Record) -> Section:
    rows = [
        [side, one["task"], str(one["seed"]), one["status"], one["detail"]]
        for side, episodes in record["episodes"].items()
        for one in episodes or []
        if one["status"] != "ok"
    ]
    if not rows:
        return Section("Failures", ["No episode failed."])
    title = f"{len(rows)} episodes failed, and scored their task's failure_score. The JSON record has all"
    return Section(
        "Failures", [], tables=[table(title, ["Side", "Task", "Seed", "Cause", "Detail"], rows[:FAILURES_LISTED])]
    )


def _identity(record: Record) -> Section:
    rules = record["protocol"]
    rows = {
        "Candidate": record["candidate"],
        "Its weights": record["candidate_fields"]["weights"],
        "Incumbent": record["incumbent"] or "none",
        f"Protocol {rules['name']}, version {rules['version']}": record["protocol_digest"],
        "Version of the reference": str(record["version"]),
        "Decided at": record["decided_at"],
    }
    return Section(
        "What was judged", [], tables=[table("Digests are SHA-256", ["Part", "Value"], map(list, rows.items()))]
    )
