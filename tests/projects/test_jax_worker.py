"""What the engine does for a project in JAX: the cache of compiled programs, and its limit on their memory."""

import os
import re
import subprocess
import sys

import pytest
from support import PROJECT, ROOT, SOLUTION, STAGE_ONE, grade, long_session, messages, python, results, write

from rlbase.sandbox import cache

CHECK = PROJECT.folder / "tests" / "check.py"
WRONG = STAGE_ONE.replace(".astype(int)", ".astype(int) + 2")


def with_cache(folder):
    return {k: v for k, v in os.environ.items() if not k.startswith("JAX_")} | {cache.VARIABLE: str(folder)}


def test_a_kept_program_never_answers_for_edited_code_and_a_torn_one_is_not_noticed(tmp_path):
    def check(source):
        file = write(tmp_path, {"my_model.py": source}) / "my_model.py"
        return python(CHECK, "--implementation", file, "--stage", 1, env=with_cache(tmp_path / "kept")).stdout

    cold = check(WRONG)
    assert "boundary contract: fail" in cold.lower()
    assert "boundary contract: pass" in check(STAGE_ONE)
    entries = list(tmp_path.glob("kept/*/*"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    assert check(WRONG) == cold


def test_graded_code_is_not_told_of_the_users_cache_and_adds_nothing_to_it(tmp_path):
    telling = "import os, jax\njax.numpy.ones(2) + 1\nraise ValueError(os.environ['JAX_COMPILATION_CACHE_DIR'])"
    write(tmp_path, {"class/one/my_model.py": telling, "class/two/my_model.py": telling})
    grade(tmp_path / "class", tmp_path / "out", "--no-sandbox", env=with_cache(tmp_path / "kept"))
    told = {messages(result["stages"][0]).splitlines()[0] for result in results(tmp_path / "out").values()}
    assert len(told) == 2 and all(line.endswith("scratch/jax-cache") for line in told)
    assert not (tmp_path / "kept").exists()


GROWTH = """
def peak_mb():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
def growth():
    train(updates=2)
    before = peak_mb()
    return [train(updates=130)[1][-1], peak_mb() - before]
"""


@pytest.mark.long
def test_a_solution_that_recompiles_on_every_call_does_not_keep_every_program(tmp_path):
    """These updates take about 100 MB more, and 240 MB without help."""
    unjitted, count = re.subn(r"@partial\(jax.jit, .*\n(?=def (rollout|exact_return))", "", SOLUTION)
    with long_session(write(tmp_path, {"my_model.py": unjitted + GROWTH})) as session:
        session.load()
        seen = session.call("call_each", "train(updates=130)", {"function": "growth", "calls": [{}]}, 300)
    final_return, megabytes = seen[0].plain()
    assert count == 2 and final_return > 0.95 and megabytes < 165


LOWERINGS = """
import hashlib, sys
from concurrent.futures import ThreadPoolExecutor
from rlgrade.worker.jax_setup import lowering
import jax, my_model
if sys.argv[1] == "apart":
    lowering.mlir.make_ir_context = lowering.new_context
lowering.PROGRAMS_PER_CONTEXT = 4
def lower(size):
    def gradient(theta):
        return jax.grad(my_model.policy_loss)(theta, my_model.rollout(theta, jax.random.key(0), size, 3)[1])
    return jax.jit(gradient).lower(theta)
theta = jax.numpy.ones(3)
with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
    futures = [(first, second)[size > 5].submit(lower, size) for size in range(1, 8)]
programs = [future.result() for future in futures]
print(len({id(program.compiler_ir().context) for program in programs}))
print(hashlib.sha256("".join(program.as_text() for program in programs).encode()).hexdigest())
print(programs[1].compile()(theta).tobytes().hex())
"""


def test_a_threads_programs_share_a_context_for_a_while_and_are_the_same_programs(tmp_path):
    env = os.environ | {"RLGRADE_SCRATCH": str(tmp_path), "PYTHONPATH": str(PROJECT.model_submission)}
    shared, apart = (python("-B", "-c", LOWERINGS, way, env=env).stdout.split() for way in ("shared", "apart"))
    assert (shared[0], apart[0]) == ("3", "7")
    assert shared[1:] == apart[1:] and len(shared) == 3


def test_the_grader_never_imports_jax():
    script = """
import sys, rlgrade.gradebook.commands, support
from rlgrade.judge.collection import all_checks
for project in support.PROJECTS:
    project.oracle()
    all_checks(project)
sys.exit("jax" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests").returncode == 0
