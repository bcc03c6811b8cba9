"""Keeps released import paths working after their code has moved or been renamed.

New code imports from the new places. Each sandboxed episode imports this file, so it imports little.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# Each released module that has moved or lost names, and the modules that hold those names now.
MOVED = {
    "rlgrade.batch": ["rlgrade.gradebook.batch"],
    "rlgrade.batch.changes": ["rlgrade.gradebook.batch.changes"],
    "rlgrade.batch.cluster": ["rlgrade.gradebook.batch.cluster"],
    "rlgrade.batch.pools": ["rlgrade.gradebook.batch.pools"],
    "rlgrade.batch.run": ["rlgrade.gradebook.batch.run"],
    "rlgrade.cli": ["rlbase.options"],
    "rlgrade.commands": ["rlgrade.gradebook.commands"],
    "rlgrade.errors": ["rlbase.errors"],
    "rlgrade.executors": ["rlbase.executors"],
    "rlgrade.export": ["rlgrade.gradebook.export"],
    "rlgrade.export.command": ["rlgrade.gradebook.export.command"],
    "rlgrade.export.lms": ["rlgrade.gradebook.export.lms"],
    "rlgrade.export.points": ["rlgrade.gradebook.export.points"],
    "rlgrade.export.tables": ["rlgrade.gradebook.tables"],
    "rlgrade.extraction": ["rlgrade.notebooks.extraction"],
    "rlgrade.fingerprint": ["rlgrade.grading.fingerprint"],
    "rlgrade.grading": ["rlgrade.grading.grader"],
    "rlgrade.handout": ["rlgrade.publish.handout"],
    "rlgrade.intake.spreadsheet": ["rlbase.spreadsheet"],
    "rlgrade.judge.claims": ["rlgrade.assessment.claims"],
    "rlgrade.judge.criteria": ["rlgrade.assessment.criteria"],
    "rlgrade.judge.evidence": ["rlgrade.assessment.evidence"],
    "rlgrade.judge.experiment": ["rlgrade.assessment.experiment"],
    "rlgrade.judge.protocol": ["rlgrade.assessment.protocol"],
    "rlgrade.judge.seen": ["rlgrade.judge.probe_result"],
    "rlgrade.judge.shapes": ["rlgrade.assessment.shapes"],
    "rlgrade.judge.sheet": ["rlgrade.assessment.recomputation"],
    "rlgrade.kernel": ["rlgrade.learner.kernel"],
    "rlgrade.learning": ["rlgrade.learner.commands"],
    "rlgrade.notebook": ["rlgrade.notebooks.notebook"],
    "rlgrade.packing": ["rlgrade.learner.packing"],
    "rlgrade.preview": ["rlgrade.learner.preview"],
    "rlgrade.programs": [
        "rlgrade.learner.programs",
        "rlbase.files",
        "rlbase.source",
        "rlbase.options",
        "rlbase.settings",
    ],
    "rlgrade.recording": ["rlgrade.audit.recording"],
    "rlgrade.render": ["rlbase.pages"],
    "rlgrade.render.charts": ["rlbase.pages.charts"],
    "rlgrade.render.pages": ["rlgrade.gradebook.pages"],
    "rlgrade.render.sections": ["rlbase.pages.sections"],
    "rlgrade.render.site": ["rlgrade.publish.site"],
    "rlgrade.render.terminal": ["rlgrade.learner.terminal", "rlbase.progress"],
    "rlgrade.replay": ["rlgrade.gradebook.replay"],
    "rlgrade.results": ["rlbase.formats", "rlbase.pages.figures"],
    "rlgrade.review": ["rlgrade.gradebook.review"],
    "rlgrade.review.rerun": ["rlgrade.gradebook.review.rerun"],
    "rlgrade.review.server": ["rlgrade.gradebook.review.server"],
    "rlgrade.sandbox": ["rlbase.sandbox"],
    "rlgrade.sandbox.backends": ["rlbase.sandbox.backends"],
    "rlgrade.sandbox.cache": ["rlbase.sandbox.cache"],
    "rlgrade.sandbox.cpus": ["rlbase.sandbox.cpus"],
    "rlgrade.sandbox.launch": ["rlgrade.judge.launch", "rlbase.files", "rlbase.sandbox.processes"],
    "rlgrade.sandbox.limits": ["rlbase.sandbox.limits"],
    "rlgrade.sandbox.once": ["rlbase.sandbox.once"],
    "rlgrade.sandbox.process": ["rlgrade.judge.process"],
    "rlgrade.sandbox.sandlock_launcher": ["rlbase.sandbox.sandlock_launcher"],
    "rlgrade.sandbox.watchdog": ["rlbase.sandbox.watchdog"],
    "rlgrade.settings": ["rlbase.settings"],
    "rlgrade.store": ["rlgrade.gradebook.store", "rlbase.files"],
    "rlgrade.workbook": ["rlgrade.notebooks.workbook"],
    "rlkit.answer": ["rlkit.evaluation.answer"],
    "rlkit.cache": ["rlkit.evaluation.cache"],
    "rlkit.chain": ["rlkit.policy.chain"],
    "rlkit.environments": ["rlkit.evaluation.environments", "rlkit.evaluation.runtime"],
    "rlkit.episode": ["rlkit.evaluation.episode"],
    "rlkit.evaluation": ["rlkit.evaluation.evaluator", "rlkit.evaluation.plan"],
    "rlkit.jax_export": ["rlkit.policy.jax_export"],
    "rlkit.jax_worker": ["rlgrade.worker.jax_setup"],
    "rlkit.jax_worker.arithmetic": ["rlgrade.worker.jax_setup.arithmetic"],
    "rlkit.jax_worker.recompilation": ["rlgrade.worker.jax_setup.recompilation"],
    "rlkit.jax_worker.startup": ["rlgrade.worker.jax_setup.startup"],
    "rlkit.libraries": ["rlkit.evaluation.libraries"],
    "rlkit.network": ["rlkit.policy.network"],
    "rlkit.outcomes": ["rlkit.evaluation.outcomes"],
    "rlkit.policy": ["rlkit.policy.format"],
    "rlkit.sandboxed": ["rlkit.evaluation.sandboxed"],
    "rlkit.torch_export": ["rlkit.policy.torch_export"],
}

# For a released module, each name that has changed and where it is now, as "module:name".
RENAMED: dict[str, dict[str, str]] = {
    "rlgrade.export.points": {"Scale": "rlgrade.gradebook.points.score:VerdictScheme"},
    "rlgrade.intake.layouts": {"Claim": "rlgrade.intake.layouts:DownloadEntry"},
    "rlgrade.judge.seen": {"Seen": "rlgrade.judge.probe_result:ProbeResult"},
    "rlgrade.judge.sheet": {"Sheet": "rlgrade.assessment.recomputation:Recomputation"},
    "rlgrade.review.server": {"Desk": "rlgrade.gradebook.review.desk:ReviewSession"},
    "rlgrade.sandbox.launch": {"Spare": "rlgrade.judge.launch:SpareWorker"},
    "rlgrade.sandbox.once": {"Ended": "rlbase.sandbox.once:FinishedProcess"},
    "rlgrade.workbook": {"StandIn": "rlgrade.notebooks.workbook:ExtractedCode"},
    "rlkit.outcomes": {"InProcess": "rlkit.evaluation.outcomes:InProcessRunner"},
    "rlkit.policy": {"Part": "rlkit.policy.format:StrictModel"},
    "rlkit.sandboxed": {
        "Place": "rlkit.evaluation.sandboxed:Placement",
        "Sandboxed": "rlkit.evaluation.sandboxed:SandboxedRunner",
    },
}


def install() -> None:
    """Make the released paths importable. Calling it again does nothing."""
    if not any(isinstance(finder, _AliasFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AliasFinder())


def resolve(module: str, name: str) -> Any:
    """Return what a released module used to hold under `name`. Raises AttributeError if nothing does."""
    if new_place := RENAMED.get(module, {}).get(name):
        new_module, _, new_name = new_place.partition(":")
        return getattr(import_module(new_module), new_name)
    if not name.startswith("__"):
        for new_module in MOVED.get(module, []):
            if hasattr(successor := import_module(new_module), name):
                return getattr(successor, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _AliasFinder:
    """Finds the modules in the tables. One that still exists is loaded as usual, and any other starts empty."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in MOVED and name not in RENAMED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:  # A folder that holds only old bytecode has a spec and no loader.
            is_package = any(other.startswith(f"{name}.") for other in MOVED)
            spec = ModuleSpec(name, None, is_package=is_package)
        spec.loader = _AliasLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _AliasLoader:
    """Gives a module a fallback for its released names."""

    def __init__(self, real_loader: Any) -> None:
        self.real_loader = real_loader

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def released_name(name: str) -> Any:
            # `from package import submodule` asks here first, and should not import the package's successors.
            if PathFinder.find_spec(f"{module.__name__}.{name}", vars(module).get("__path__", [])):
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return resolve(module.__name__, name)

        vars(module)["__getattr__"] = released_name
        if self.real_loader:
            self.real_loader.exec_module(module)
