"""A decision as a page, and in a few lines."""

from pathlib import Path
from statistics import fmean

from rlbase.pages.figures import Chart, Row, Series, Table
from rlbase.pages.sections import Section, table, write_page

from .protocols import Record
from .registry import title

COUNTS = ("violations", "failures", "late")
FAILURES_LISTED = 50


def task_mean(runs: list[Record], task: str) -> float:
    return fmean(run["score"] for run in runs if run["task"] == task)


def failed_episodes(record: Record) -> list[list[str]]:
    return [
        [side, one["task"], str(one["seed"]), one["status"], one["detail"]]
        for side, episodes in record["episodes"].items()
        for one in episodes or []
        if one["status"] != "ok"
    ]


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
        _protocol(record["protocol"]),
        _identity(record),
    ]
    versus = f"{labels[record['candidate']]} against {labels[record['incumbent']]}, on the {record['seeds']} seeds."
    write_page(course, file, f"Decision {file.stem}: {record['decision']}", [versus, uses(record)], sections)


def _paired(record: Record) -> Section:
    ours, theirs, rules = record["runs"]["candidate"], record["runs"]["incumbent"], record["protocol"]

    def both(place: int, key: str) -> str:
        values = [side[place][key] for side in (ours, theirs) if side]
        return " / ".join("none" if value is None else f"{round(value, 1):.15g}" for value in values)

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
    text = f"Episodes in each run and task: {rules['episodes_per_run']}. The interval counts runs, and not episodes."
    return Section("Paired results", [text], charts, tables)


def _failures(record: Record) -> Section:
    if not (rows := failed_episodes(record)):
        return Section("Failures", ["No episode failed."])
    text = f"Episodes that failed: {len(rows)}. Each scored its task's failure_score."
    listed = "Each failure" if len(rows) <= FAILURES_LISTED else f"The first {FAILURES_LISTED}. The JSON record has all"
    columns = ["Side", "Task", "Seed", "Cause", "Detail"]
    return Section("Failures", [text], tables=[table(listed, columns, rows[:FAILURES_LISTED])])


def _protocol(rules: Record) -> Section:
    seeds = [
        f"{use.capitalize()} seeds: {', '.join(map(str, rules[f'{use}_seeds'])) or 'none'}."
        for use in ("acceptance", "tuning")
    ]
    keys = ["failure_score", "floor", "deadline", "horizon"]
    rows = (
        [name, " ".join([task["environment"], *task["arguments"], *task["wrappers"]])]
        + ["none" if task[key] is None else f"{task[key]:.10g}" for key in keys]
        for name, task in sorted(rules["tasks"].items())
    )
    texts = [f"{title(rules)}. The reward is {rules['reward']}.", *seeds]
    return Section("Protocol", texts, tables=[table("Tasks", ["Task", "Environment", *keys], rows)])


def _identity(record: Record) -> Section:
    rows = {
        "Candidate": record["candidate"],
        "Its weights": record["candidate_fields"]["weights"],
        "Incumbent": record["incumbent"] or "none",
        "Protocol": record["protocol_digest"],
        "Version of the reference": str(record["version"]),
        "Decided at": record["decided_at"],
    }
    return Section(
        "What was judged", [], tables=[table("Digests are SHA-256", ["Part", "Value"], map(list, rows.items()))]
    )
