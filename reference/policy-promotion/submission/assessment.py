"""The model assessment. It is synthetic: no learner wrote it."""

from typing import Any

Conditions = Evidence = dict[str, Any]


def errors(model: Any, conditions: Conditions, lab: Any) -> Evidence:
    margin, alpha, gains = conditions["margin"], conditions["alpha"], []
    for gain in conditions["gains"]:
        ways: dict[str, list[str]] = {"by_run": [], "by_episode": [], "point": []}
        for seed in range(conditions["seed"], conditions["seed"] + conditions["trials"]):
            new, old = lab.trial(seed, conditions["runs"], conditions["episodes"], gain, conditions["spread"])
            summaries = [model.run_summaries(side, lab.TASKS) for side in (new, old)]
            by_run = list(model.paired_differences(*summaries))
            by_episode = [one["reward"] - other["reward"] for one, other in zip(new, old, strict=True)]
            ways["by_run"].append(model.judge_improvement(by_run, margin, alpha))
            ways["by_episode"].append(model.judge_improvement(by_episode, margin, alpha))
            ways["point"].append(model.judge_improvement(by_run, margin, alpha, "point"))
        gains.append(
            {way: {"verdicts": said, "promoted": said.count("pass") / len(said)} for way, said in ways.items()}
        )
    return {"gains": gains}
