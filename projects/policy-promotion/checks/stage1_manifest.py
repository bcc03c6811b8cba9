"""Stage 1: what any digest has to do. These run before the check of its form, since they explain a fault better."""

from rlgrade.author import Arguments, Subject, cases_of, digests

from .inputs import Run

DIGEST = Subject("artifact_digest")


def _artifact(run: Run) -> Arguments:
    arguments, _ = cases_of(run, DIGEST.function)[0]
    return arguments


@DIGEST.check_before("the_digest_has_the_stated_form")
def equal_artifacts_have_one_digest(run: Run) -> None:
    """A digest is a str. The same arguments give the same one, in any process and in any order of a dict's keys."""
    digests.require_repeatable(run, DIGEST.function, _artifact(run), "differs_between_processes")
    digests.require_blind_to_order(run, DIGEST.function, _artifact(run), "digest_follows_dict_order")


@DIGEST.check_before("the_digest_has_the_stated_form")
def any_change_gives_another_digest(run: Run) -> None:
    """The digest covers every byte of the weights, and every field of the manifest, further ones too."""
    base = _artifact(run)
    for weights in (({"weights": b"a"}, {"weights": b"b"}), digests.long_bytes("weights", 150_001)):
        digests.require_apart(run, DIGEST.function, base, "weights_not_in_digest", weights)
    for field in [*base["manifest"], "frame_skip"]:
        changed = base["manifest"] | {field: "checkpoint" if field == "kind" else 4}
        digests.require_apart(run, DIGEST.function, base, "field_not_in_digest", ({}, {"manifest": changed}))
