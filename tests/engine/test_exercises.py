"""What an exercise can carry, on throwaway projects with a real worker: right code passes and wrong code is named."""

import textwrap

import pytest
from support import write

from rlgrade.audit.bench import Bench
from rlgrade.audit.recording import write_recordings
from rlgrade.audit.replaying import replays
from rlgrade.audit.variants import edited
from rlgrade.course import Project

IMPORTS = "import numpy as np\nfrom rlgrade.author import *\n"


class Throwaway:
    """A code-only project of one stage, recorded, with a worker to try changes to its solution in."""

    def __init__(self, folder, exercises, solution, libraries=(), probes=None):
        self.solution = textwrap.dedent(solution)
        settings = f'title = "T"\ncut_template = true\nlibraries = {list(libraries)}\nstages = [{{ title = "one" }}]'
        files = {
            "projects/t/project.toml": settings,
            "reference/t/exercises.py": IMPORTS + textwrap.dedent(exercises),
            "reference/t/submission/my_model.py": self.solution,
        }
        if probes:
            files["projects/t/probes/__init__.py"] = textwrap.dedent(probes)
        self.project = Project(write(folder, files), "t")
        write_recordings(self.project, lambda step: None)
        self.bench = Bench(self.project, write(folder / "bench", {}))

    def finding(self, old, new):
        """Return the one finding for the solution with this edit, which hidden cases must show too, or None."""
        self.bench.use(edited(self.solution, [(old, new)]))
        public, hidden = self.bench.first_not_passed(None), self.bench.first_not_passed("hidden")
        assert bool(public) == bool(hidden)
        if not public:
            return None
        (finding,) = public.findings
        assert [one.mistake for one in hidden.findings] == [finding.mistake]
        return finding


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    exercises = """
        @exercise(stage=1)
        def summary(rows, blob, table, *, floor=0):
            "Summarise the rows."
            if not rows:
                raise KeyError
            values = [max(value, floor) for _, value in rows]
            return {"total": sum(values), "count": len(blob), "names": AnyOrder(n for n, _ in rows), "any": OneOf(1, 2)}

        @summary.cases(keys=["total"])
        def totals(rng):
            case = {"rows": [("a", uniform(rng, 1, 2)), ("b", -3.0)], "blob": b"it's\\xff", "table": {1: np.eye(2)}}
            yield case
            yield case | {"floor": -1}
            yield from edges.scaled(case, "rows")

        @summary.cases(exact_types=True)
        def everything(rng):
            yield from totals(rng)

        @summary.cases(mistake="accepts_nothing")
        def refusals(rng):
            yield from edges.empty(next(totals(rng)), "rows")

        @summary.mistake("The floor is ignored.", hint="Where is it used?")
        def floor_ignored(rows, **case):
            yield summary(rows, **case | {"floor": 0})
            yield summary(rows, **case | {"floor": -1e300})

        @summary.mistake("No rows are accepted.", hint="Try none.")
        def accepts_nothing(rows, **case):
            return summary(rows, **case) if rows else None

        @exercise(stage=1, draws="rng")
        def toss(chance, rng):
            "It is 1 with this chance."
            return [1 - chance, chance]

        @toss.cases
        def cases(rng):
            yield {"chance": uniform(rng, 0.1, 0.3)}

        @toss.mistake("The sides are swapped.", hint="Try a chance of 0.")
        def swapped(chance):
            return [chance, 1 - chance]

        @exercise(stage=1, draws="seed")
        def jitter(seed, scale):
            "It is normal, with this standard deviation."
            from scipy.stats import norm
            return norm([0, 5], scale)

        @jitter.cases
        def cases(rng):
            yield {"scale": uniform(rng, 3, 4)}

        @jitter.mistake("The scale is taken for a variance.", hint="Which does NumPy take?")
        def as_variance(scale):
            return jitter(None, scale**0.5)
    """
    solution = """
        import numpy as np

        def summary(pairs, blob, table, floor=0):
            assert isinstance(blob, bytes) and table[1].shape == (2, 2) and all(type(p) is tuple for p in pairs)
            if not pairs:
                raise KeyError("no rows")
            total = sum(max(value, floor) for _, value in pairs)
            return {"total": total, "count": len(blob), "names": [name for name, _ in pairs], "any": 1}

        def toss(chance, rng):
            return int(rng.random() < chance)

        def jitter(seed, scale):
            return np.random.default_rng(seed).normal([0, 5], scale)
    """
    throwaway = Throwaway(tmp_path_factory.mktemp("plain"), exercises, solution)
    with throwaway.bench:
        yield throwaway


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[name for name, _ in pairs]", "np.array([name for name, _ in pairs[::-1]])"),
        ('"any": 1', '"any": 2, "extra": object()'),
        ('"total": total', '"total": np.float32(total)'),
        ('KeyError("no rows")', 'type("Empty", (KeyError,), {})'),
        ("int(rng.random() < chance)", "rng.binomial(1, chance)"),
    ],
)
def test_right_code_in_another_style_passes(plain, old, new):
    assert plain.finding(old, new) is None


@pytest.mark.parametrize(
    ("old", "new", "check", "mistake", "words"),
    [
        ("max(value, floor)", "max(value, 0)", "totals", "floor_ignored", "floor=-1)"),
        ("max(value, floor)", "value", "totals", "floor_ignored", "rows=[('a', "),
        ('"total": total', '"total": total + 1e-8', "totals", None, "e-06"),
        ('"total": total', '"total": min(total, 5)', "totals", None, "Got:      5\n"),
        ('"total": total', '"total": [total]', "totals", None, "at ['total'] has the wrong shape"),
        ('"total": total', '"sum": total', "totals", None, "lacks the key 'total'"),
        ("len(blob)", "float(len(blob))", "everything", None, "at ['count'] has the wrong type"),
        ("name for name, _ in pairs]", "'a', 'a']", "everything", None, "['a', 'b'], in any order"),
        ('"any": 1', '"any": 3', "everything", None, "Expected: 1 or 2"),
        ("    total =", "    table[1][0, 0] = 7\n    total =", "totals", None, "changed its argument table"),
        ("    total =", "    pairs[0] = list(pairs[0])\n    total =", "totals", None, "changed its argument rows"),
        ('raise KeyError("no rows")', "return 0", "refusals", "accepts_nothing", "Expected: KeyError"),
        ('KeyError("no rows")', "ValueError", "refusals", "accepts_nothing", "raised ValueError"),
        ("< chance", "> chance", "toss_is_right", "swapped", "wrong chances"),
        ("int(rng.random()", "float(rng.random()", "toss_is_right", None, "wrong type"),
        ("int(rng.random()", "2 * int(rng.random()", "toss_is_right", None, "out of range"),
        ("5], scale)", "5], scale**0.5)", "jitter_is_right", "as_variance", "another distribution"),
        ("normal([0, 5], scale)", "laplace([0, 5], scale)", "jitter_is_right", None, "another distribution"),
    ],
)
def test_wrong_code_fails_its_check_with_a_finding_that_says_how(plain, old, new, check, mistake, words):
    finding = plain.finding(old, new)
    assert (finding.check, finding.mistake) == (check, mistake), finding.message
    assert words in finding.message


def test_a_hand_written_check_can_ask_an_exercises_oracle(plain):
    answer = plain.bench.inputs("hidden").ask("summary", rows=[["a", 2]], blob="xy", table={})
    assert answer == {"total": 2, "count": 2, "names": ["a"], "any": 1}


def test_every_mistaken_form_fails_and_is_named_when_it_is_replayed(plain):
    replayed = replays(plain.project, 5)
    assert len(replayed) == 5 and not [one.problem for one in replayed if one.problem]


LOSS = """
    @exercise(stage=1, library="{library}", gradients=["values", "targets"], {options})
    def loss(values, targets, power):
        "The mean error to this power. The targets are constants."
        return np.mean((values - stop_gradient(targets)) ** power)

    @loss.cases(gradients=[])
    def value(rng):
        yield {{"values": rng.uniform(1, 2, (3, 2)), "targets": rng.uniform(-2, 0, (3, 2)), "power": 2}}

    @loss.cases
    def gradient(rng):
        yield from value(rng)

    @loss.mistake("A gradient reaches the targets.", hint="Which side should learn?")
    def targets_move(values, targets, power):
        return np.mean((values - targets) ** power)

    @loss.mistake("The errors are added up.", hint="Try twice as many.")
    def summed(**case):
        return loss(**case) * case["values"].size
"""


def test_a_mistake_that_only_an_edge_case_shows_is_named_without_repeating_the_refusals(tmp_path):
    exercises = """
        @exercise(stage=1)
        def winners(values):
            "Count the largest values."
            if not values:
                raise ValueError
            return values.count(max(values))

        @winners.cases
        def counted(rng):
            yield {"values": [1, 3, 2]}
            yield from edges.ties({"values": [1, 3, 2]}, "values")
            yield {"values": []}

        @winners.mistake("Ties are lost.", hint="What if two are best?")
        def ties_lost(values):
            return 1
    """
    solution = """
        def winners(values):
            top = max(values)
            return sum(value == top for value in values)
    """
    finding = Throwaway(tmp_path, exercises, solution).finding("sum(value == top for value in values)", "1")
    assert finding.mistake == "ties_lost"


def test_pytorch_gets_tensors_and_its_gradients_are_judged(tmp_path):
    solution = "def loss(values, targets, power):\n    return (values - targets.detach()).pow(power).mean()"
    project = Throwaway(tmp_path, LOSS.format(library="torch", options=""), solution, ["torch"])
    with project.bench:
        assert project.finding(".mean()", ".sum() / values.numel()") is None
        assert project.finding(".detach()", "").mistake == "targets_move"
        assert project.finding(".detach()).pow(power).mean()", ").pow(power).sum()").mistake == "summed"
        assert "gradient of loss into values is wrong" in project.finding(".mean()", ".mean().item()").message
        assert "changed its argument targets" in project.finding(".detach()", ".detach_()").message


def test_jax_runs_under_jit_with_static_arguments_keys_and_a_probe(tmp_path):
    exercises = (
        LOSS.format(library="jax", options='jit=True, static=["power"]')
        + """
    @exercise(stage=1, library="jax", jit=True, draws="key", through="pick_with_table", static=["rule"])
    def pick(key, rule, state):
        "An action is drawn from the softmax of the logits."
        chances = np.exp(state["logits"] * rule["sharpness"])
        return chances / chances.sum(axis=-1, keepdims=True)

    @pick.cases
    def cases(rng):
        yield {"rule": {"sharpness": 2}, "state": {"logits": np.array([[0.0, 1, 0], [1, 0, 0]])}}
    """
    )
    solution = """
        import jax

        def loss(values, targets, power):
            assert power == 2
            return ((values - jax.lax.stop_gradient(targets)) ** power).mean()

        def pick(key, sharpen, state):
            return jax.random.categorical(key, sharpen(state["logits"]))
    """
    probes = """
        import rlgrade.worker.jax_setup

        def pick_with_table(learner, key, rule, state):
            return learner.model.pick(key, lambda logits: logits * rule["sharpness"], state)
    """
    project = Throwaway(tmp_path, exercises, solution, ["jax"], probes)
    with project.bench:
        assert project.finding("jax.lax.stop_gradient(targets)", "targets").mistake == "targets_move"
        assert "TracerBoolConversionError" in project.finding("power == 2", "values.sum() > 0").message
        assert "Entry [0] of pick's result" in project.finding('sharpen(state["logits"])', 'state["logits"]').message
