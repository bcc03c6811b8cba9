"""Trying policy_loss on made-up records, for stages 3 and 4."""

from typing import Any

from rlgrade.judge.failure import Failure, differs, show

from .inputs import Run

READ = ("observation", "action", "reward", "active", "old_logp")
OTHER_ALGORITHMS = (
    "If you added a baseline, normalised targets, Adam or gradient clipping: "
    "those are sound ideas, but not this exercise's definition."
)


def cases(run: Run, kind: str, logits: list[float], method: str, clip: float = 0.2) -> list[dict[str, Any]]:
    return list(run.ask("loss_cases", kind=kind, seed=run.inputs.seeds[0], logits=logits, method=method, clip=clip))


def describe(logits: list[float], records: dict[str, Any], options: dict[str, Any]) -> str:
    call = f"policy_loss(theta={show(logits)}, records, {show(options)})"
    shape = len(records["reward"]), len(records["reward"][0])
    if shape[0] > 3:
        return f"{call}\nwith made-up records of {shape[0]} steps and {shape[1]} episodes"
    read = [key for key in READ if key != "old_logp" or options["method"] == "ppo"]
    return f"{call}\nwith {show({key: records[key] for key in read})}"


def require_loss(run: Run, kind: str, logits: list[float], options: dict[str, Any], grad: bool = False) -> None:
    made_up = cases(run, kind, logits, **options)
    batches, part = [case["records"] for case in made_up], "gradient" if grad else "value"
    call = ("jax.grad of " if grad else "") + describe(logits, batches[0], options)
    seen = run.probe("policy_loss", call, logits=logits, batches=batches, options=options, grad=grad)
    for index, case in enumerate(made_up):
        got = seen[index].array(f"The {part} of policy_loss", (3,) if grad else ())
        if all(differs(got, right[part], 2e-5 * (1 + right["size"])).any() for right in case["allowed"]):
            raise Failure(
                f"The {part} of policy_loss is not what this exercise defines.",
                input=("jax.grad of " if grad else "") + describe(logits, case["records"], options),
                ratio=show(case["ratio"]) if "ratio" in case and options["method"] == "ppo" else None,
                got=show(got),
                expected=" or ".join(show(right[part]) for right in case["allowed"]),
                note=OTHER_ALGORITHMS if kind in ("single steps", "short episodes") and not grad else None,
            )
