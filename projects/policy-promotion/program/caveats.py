"""What a decision's evidence does not prove."""

from .protocols import Record


def does_not_prove(record: Record, was_rolled_back: bool) -> list[str]:
    rules, uses, gains = record["protocol"], record["acceptance_uses"], record["differences"]
    runs = len({run["run"] for run in record["runs"]["candidate"]})
    ours, theirs = record["episodes"]["candidate"], record["episodes"]["incumbent"] or []
    untimed = sorted({one["task"] for one in ours if rules["tasks"][one["task"]]["deadline"] and one["length"] is None})
    uncounted = sorted(rules["tasks"].keys() - rules["scripts"].keys())
    remarks = [
        (record["seeds"] == "tuning", "Anything for a promotion: these are the tuning seeds."),
        (was_rolled_back, "That the reason for its rollback is gone: this artifact was deployed once, and withdrawn."),
        (not theirs, "That it is better than anything: nothing was deployed to compare it with."),
        (theirs and rules["improvement"] < 0, "That it is better: the margin is negative, so a loss can pass."),
        (theirs and rules["rule"] == "point", "That the gain is real: the point rule makes no allowance for chance."),
        (theirs, f"That it has no rare, very bad runs. The interval knows only the {runs} runs that were played."),
        (
            len(set(gains)) == 1,
            "That the gain is certain: all runs gave the same difference, so the interval has no width. "
            "Check that the seeds change anything.",
        ),
        (
            any(one["status"] != "ok" for one in theirs),
            "That the gain comes from playing better: episodes of the incumbent failed, and scored the failure_score.",
        ),
        (
            "inconclusive" in record["criteria"].values(),
            "That the two are equally good: inconclusive means that these runs cannot tell.",
        ),
        (
            uses > 1,
            f"That the error rate is still alpha: the acceptance seeds have been used {uses} times, "
            "and each use is another chance of a lucky pass.",
        ),
        (
            True,
            f"That a violation or failure cannot happen. Even with none in {runs} runs, up to "
            f"{100 * (1 - 0.05 ** (1 / runs)):.2g}% of runs could have one, at 95% confidence.",
        ),
        (uncounted, f"That nothing was violated in {', '.join(uncounted)}: only a script reports violations."),
        (untimed, f"That every episode was on time: some in {', '.join(untimed)} gave no length."),
        (True, "That a task's true mean is above its floor: floors are held against the measured mean."),
        (True, "How it does in other tasks, in another simulator or in the world."),
        (
            any(one["sandbox"] == "none" for one in ours + theirs),
            "That the episodes were confined: some ran without a sandbox.",
        ),
    ]
    return [remark for applies, remark in remarks if applies]
