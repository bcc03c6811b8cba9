"""Reading what an earlier version of a stored format left unsaid. The files themselves are not changed."""

from rlgrade.assessment.explanations import reused, why_filler
from rlgrade.results import Result

# Version 1 recorded that evidence held only through this note, or through the verdict accept.
_EVIDENCE_HOLDS = "The evidence holds."


def complete_version_1(result: Result) -> None:
    """Fill in which evidence and which claims held, so that the result can be given itemised points."""
    result.lms_name = result.learner.removesuffix(f"_{result.lms_id}") if result.lms == "Moodle" else result.name
    claims = [claim for criterion in result.criteria.values() for claim in criterion.claims]
    repeated = reused({claim.id: (claim.title, claim.explanation) for claim in claims}) if len(claims) > 2 else set()
    for criterion in result.criteria.values():
        noted = any(note.startswith(_EVIDENCE_HOLDS) for note in criterion.notes)
        criterion.evidence_holds = noted or (criterion.verdict == "accept" and bool(criterion.provenance))
        criterion.claims_held = [
            claim.id
            for claim in criterion.claims
            if not claim.problem
            and claim.id not in repeated
            and not why_filler(claim.explanation, f"{claim.title} {claim.question} {claim.choice or ''}")
        ]
