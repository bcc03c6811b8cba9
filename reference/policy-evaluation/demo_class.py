"""Writes a small synthetic class into the folder that is given, each member made from the model submission."""

import json
import shutil
import sys
from pathlib import Path

from rlbase.files import write_files
from rlgrade.assessment.evidence import source_digest
from rlgrade.audit.samples import samples
from rlgrade.audit.variants import edited, wrong_variants
from rlgrade.course import ASSESSMENT, EVIDENCE, MODEL, REPORT, Project

PROJECT = Project(Path(__file__).resolve().parents[2], "policy-evaluation")


def write_class(folder: Path) -> None:
    def member(name: str, source: Path = PROJECT.model_submission) -> Path:
        target = folder / f"synthetic-{name}"
        shutil.rmtree(target, ignore_errors=True)
        return shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", "preview.html"))

    for name, files in samples(PROJECT).items():
        shutil.rmtree(folder / f"synthetic-{name}", ignore_errors=True)
        write_files(folder / f"synthetic-{name}", files)
    member("untouched-template", PROJECT.template)
    (member("symbolic-link", PROJECT.template) / "helpers.py").symlink_to(f"../synthetic-complete/{ASSESSMENT}")

    stuck = member("late-mask")
    source = wrong_variants(PROJECT)["mask_after_the_step"].source(PROJECT)
    (stuck / MODEL).write_text(source, "utf-8")
    evidence = json.loads((stuck / EVIDENCE).read_text("utf-8"))
    # What a preview would leave: a fault in stage 2 lets the first task run, and no other.
    evidence["tasks"] = {"boundary": evidence["tasks"]["boundary"]}
    evidence["tasks"]["boundary"]["sources"][MODEL] = source_digest(source.encode())
    (stuck / EVIDENCE).write_text(json.dumps(evidence), "utf-8")

    doubtful = member("doubtful-claims")
    ticks = [("[x] (d) None of these", "[ ] (d) None of these"), ("[ ] (b) The KL", "[x] (b) The KL")]
    (doubtful / REPORT).write_text(edited((doubtful / REPORT).read_text("utf-8"), ticks), "utf-8")
    evidence = json.loads((doubtful / EVIDENCE).read_text("utf-8"))
    evidence["tasks"]["evaluation"]["evidence"]["agents"][0]["mean"] += 0.05
    (doubtful / EVIDENCE).write_text(json.dumps(evidence), "utf-8")


if __name__ == "__main__":
    write_class(Path(sys.argv[1]))
