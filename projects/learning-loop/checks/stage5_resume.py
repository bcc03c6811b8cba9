"""Stage 5: a run that is saved in one process, and goes on in another."""

import numpy as np

from rlgrade.author import Failure, ProbeResult, Subject, named, near, show

from .handover import FURTHER, handover
from .inputs import Run

SAVE = Subject("save_checkpoint")
LOAD = Subject("load_checkpoint", needs=(SAVE,))
INFERENCE = Subject("load_for_inference", needs=(SAVE,))
# The mistake that is named when one piece of the agent is not restored.
FORGOTTEN = {
    "online network": "online_network_forgotten",
    "target network": "target_network_forgotten",
    "optimiser": "optimiser_forgotten",
    "replay": "replay_forgotten",
    "agent.random": "generator_forgotten",
    "PyTorch's global generator": "generator_forgotten",
    "counters": "counters_forgotten",
    "exploration schedule": "schedule_forgotten",
    "environment": "environment_forgotten",
}


@SAVE.check
def saving_fills_the_folder(run: Run) -> None:
    """save_checkpoint writes its files into the folder that it is given, at any step."""
    for index, cut in enumerate(run.inputs.cuts):
        if not handover(run).checkpoint(index):
            failure = Failure("The folder is still empty.", input=f"save_checkpoint(agent, folder) after {cut} steps")
            raise failure.named("nothing_in_the_folder")


@SAVE.check
def saving_leaves_the_run_alone(run: Run) -> None:
    """After a save, the run goes on as if it had not been saved."""
    both = handover(run)
    if failure := both.difference(both.saving, 0, run.inputs.cuts[-1] + FURTHER):
        raise Failure("A run that is saved differs from one that is not.", **failure.details).named("saving_disturbs")


@LOAD.check
def a_resumed_run_matches_the_unbroken_one(run: Run) -> None:
    """In a new process, the loaded agent goes on exactly as the saved one would have: the same actions, batches,
    targets, parameters and counters."""
    both, cuts = handover(run), run.inputs.cuts
    call = "load_checkpoint(agent, folder) in a new process, from a save after {} steps"
    resumed = {
        cut: run.probe_again("resume", call.format(cut), checkpoint=both.checkpoint(index), further=FURTHER)
        for index, cut in enumerate(cuts)
    }
    for cut, seen in resumed.items():
        if failure := both.difference(seen, cut, cut + FURTHER):
            lost = [piece for piece in FORGOTTEN if not both.is_restored(piece, resumed)]
            summary = "The resumed run leaves the unbroken one."
            if lost:
                summary += f" Not restored: {', '.join(lost)}."
            raise Failure(summary, **failure.details).named(_mistake(resumed[cuts[-1]], lost))


@INFERENCE.check
def inference_gives_the_online_values(run: Run) -> None:
    """load_for_inference changes the network that it is given, so that it gives the saved online network's values."""
    seen, saved = _inferred(run)
    got = seen["frozen"].array("The network's values", saved["online"].shape)
    if not near(got, saved["online"], 1e-9):
        summary = "The network does not give the saved online network's values."
        failure = Failure(summary, input=seen.call, got=show(got), expected=show(saved["online"]))
        signs = {
            "nothing_loaded": near(got, seen["before"].array("The network's values", got.shape), 1e-9),
            "target_network_deployed": near(got, saved["target"], 1e-9),
            "buffer_forgotten": near(got, saved["uncentred"], 1e-9),
        }
        raise named(failure, **signs) or failure


@INFERENCE.check
def inference_changes_nothing(run: Run) -> None:
    """After load_for_inference, calling the network changes nothing."""
    seen, saved = _inferred(run)
    calls = seen["calls"].array("The network's values", (2, *saved["online"].shape))
    if not near(calls, saved["online"], 1e-9):
        call = f"{seen.call}, then two calls on the same observations"
        failure = Failure("The network's values drift.", input=call, got=show(calls), expected=show(saved["online"]))
        raise failure.named("left_in_training_mode")


def _inferred(run: Run) -> tuple[ProbeResult, dict[str, np.ndarray]]:
    """Return what the network gives that is loaded from the last save, and the values of the saved networks."""
    both, cut = handover(run), run.inputs.cuts[-1]
    last = len(run.inputs.cuts) - 1
    call = f"load_for_inference(network, folder) in a new process, from a save after {cut} steps"
    seen = run.once(["infer"], lambda: run.probe_again("infer", call, checkpoint=both.checkpoint(last)))
    return seen, both.unbroken["at"][str(cut)]["values"]


def _mistake(seen: ProbeResult, lost: list[str]) -> str | None:
    names = {FORGOTTEN[piece] for piece in lost}
    if len(names) > 1:
        return "several_pieces_forgotten"
    if seen["shared"].flag():
        return "networks_share_parameters"
    if names:
        return names.pop()
    if not seen["connected"].flag():
        return "optimiser_trains_old_parameters"
    return None if seen["modes"].flag() else "resumed_in_another_mode"
