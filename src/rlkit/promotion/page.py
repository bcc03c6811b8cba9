"""Showing a decision: as a page, and as rows for the terminal."""

from pathlib import Path
from statistics import fmean

from rlbase.numbers import figure
from rlbase.pages.figures import Chart, Row, Series, Table
from rlbase.pages.sections import Section, table, write_page
from rlkit.promotion.protocol import Record
from rlkit.promotion.registry import protocol_title

COUNTS = ("violations", "failures", "late")
FAILURES_LISTED = 50


def task_mean(runs: list[Record], task: str) -> float:
    """Return the mean score of the runs of one task."""
    return fmean(run["score"] for run in runs if run["task"] == task)


def failed_episodes(record: Record) -> list[list[str]]:
    """Return a row for each failed episode: its side, task, seed, cause and detail."""
    return [
        [side, one["task"], str(one["seed"]), one["status"], one["detail"]]
        for side, episodes in record["episodes"].items()
        for one in episodes or []
        if one["status"] != "ok"
    ]


def criteria(record: Record) -> list[list[str]]:
    """Return a row for each criterion of the gate: its name, its verdict, what it needs and what was found."""
    protocol = record["protocol"]
    runs = record["runs"]["candidate"]
    gain = "no incumbent"
    if record["interval"]:
        low, high = record["interval"]
        mean, low, high = (figure(one, signed=True) for one in (record["mean"], low, high))
        gain = f"{mean}, {100 * (1 - protocol['alpha']):g}% interval {low} to {high}"
    needed = "a mean of at least" if protocol["rule"] == "point" else "an interval above"
    needs_and_findings = {
        "protocol": (f"the one in force, {record['protocol_in_force'][:12]}", record["protocol_digest"][:12]),
        "improvement": (f"{needed} {protocol['improvement']:+g}", gain),
    }
    for name, task in sorted(protocol["tasks"].items()):
        floor = "nothing" if task["floor"] is None else f"at least {task['floor']:g}"
        needs_and_findings[f"floor {name}"] = floor, figure(task_mean(runs, name), 6)
    for name in COUNTS:
        needs_and_findings[name] = f"at most {protocol['limits'][name]}", str(sum(run[name] for run in runs))
    return [[name, record["criteria"][name], needs, found] for name, (needs, found) in needs_and_findings.items()]


def reason(record: Record) -> str:
    """Return why a decision is what it is, and for an inconclusive one, how many runs would decide."""
    if record["decision"] == "accept":
        return "Accepted: every criterion is met."
    is_rejected = record["decision"] == "reject"
    unmet = [row for row in criteria(record) if row[1] == ("fail" if is_rejected else "inconclusive")]
    causes = "; ".join(f"{name} needs {needs}, and has {found}" for name, _, needs, found in unmet)
    if is_rejected:
        return f"Rejected: {causes}."
    if "runs_needed" not in record:  # It is from a release that did not work that out.
        return f"Inconclusive: {causes}."
    if record["runs_needed"] is None:
        return f"Inconclusive: {causes}. The gain is so near the margin that no practical number of runs would decide."
    needed = max(int(float(figure(record["runs_needed"], 2))), len(record["differences"]) + 1)
    more = f"About {needed:,} runs in place of {len(record['differences'])} would decide four times in five"
    return f"Inconclusive: {causes}. {more}, if the gain and its spread are as measured."


def seed_uses(record: Record) -> str:
    """Return a sentence on how often the acceptance seeds have been played."""
    count = record["acceptance_uses"]
    times = "once" if count == 1 else f"{count} times"
    ending = "." if record["seeds"] == "tuning" else ", counting this evaluation."
    return f"The acceptance seeds have been used {times}{ending}"


def write(course: Path | None, file: Path, record: Record, labels: dict[str | None, str]) -> None:
    """Write a decision's page to `file`. `labels` says how to show each artifact's digest."""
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
    write_page(
        course,
        file,
        f"Decision {file.stem}: {record['decision']}",
        [versus, seed_uses(record)],
        sections,
        reason(record),
    )


def _paired(record: Record) -> Section:
    protocol = record["protocol"]
    candidate, incumbent = record["runs"]["candidate"], record["runs"]["incumbent"]
    task_rows = []
    for task in sorted(protocol["tasks"]):
        old = task_mean(incumbent, task) if incumbent else None
        task_rows.append([task, *_score_cells(task_mean(candidate, task), old)])
    run_rows = []
    for index, run in enumerate(candidate):
        pair = [run, incumbent[index]] if incumbent else [run]
        scores = _score_cells(run["score"], incumbent[index]["score"] if incumbent else None)
        counts = [" / ".join(_rounded(side[key]) for side in pair) for key in (*COUNTS, "length")]
        run_rows.append([run["task"], str(run["run"]), *scores, *counts])
    sides = ["Candidate", "Incumbent", "Gain"]
    tables = [
        table("Mean score in each task", ["Task", *sides], task_rows),
        table("Each run, with pairs as candidate / incumbent", ["Task", "Run", *sides, *COUNTS, "length"], run_rows),
    ]
    charts = [_gains_chart(record["differences"], protocol["improvement"])] if record["differences"] else []
    text = f"Episodes in each run and task: {protocol['episodes_per_run']}. The interval counts runs, and not episodes."
    return Section("Paired results", [text], charts, tables)


def _score_cells(new: float, old: float | None) -> list[str]:
    """Return the candidate's score, the incumbent's and the gain."""
    if old is None:
        return [figure(new), "", ""]
    return [figure(new), figure(old), figure(new - old, signed=True)]


def _rounded(value: float | None) -> str:
    return "none" if value is None else f"{round(value, 1):.15g}"


def _gains_chart(gains: list[float], margin: float) -> Chart:
    series = [
        Series(label="gain", x=list(range(len(gains))), y=gains, style="points"),
        Series(label="margin", x=[0, len(gains) - 1], y=[margin, margin], style="reference"),
    ]
    return Chart(title="Each run's gain, over all tasks", x_label="run, in seed order", y_label="gain", series=series)


def _failures(record: Record) -> Section:
    rows = failed_episodes(record)
    if not rows:
        return Section("Failures", ["No episode failed."])
    text = f"Episodes that failed: {len(rows)}. Each scored its task's failure_score."
    listed = "Each failure" if len(rows) <= FAILURES_LISTED else f"The first {FAILURES_LISTED}. The JSON record has all"
    columns = ["Side", "Task", "Seed", "Cause", "Detail"]
    return Section("Failures", [text], tables=[table(listed, columns, rows[:FAILURES_LISTED])])


def _protocol(protocol: Record) -> Section:
    seeds = [
        f"{use.capitalize()} seeds: {', '.join(map(str, protocol[f'{use}_seeds'])) or 'none'}."
        for use in ("acceptance", "tuning")
    ]
    keys = ["failure_score", "floor", "deadline", "horizon"]
    rows = (
        [name, " ".join([task["environment"], *task["arguments"], *task["wrappers"]])]
        + ["none" if task[key] is None else f"{task[key]:.10g}" for key in keys]
        for name, task in sorted(protocol["tasks"].items())
    )
    texts = [f"{protocol_title(protocol)}. The reward is {protocol['reward']}.", *seeds]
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
        "What was judged", [], tables=[table("Digests are SHA-256", ["What", "Value"], map(list, rows.items()))]
    )
