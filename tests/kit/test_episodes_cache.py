"""An unchanged episode never runs twice, and a changed one always runs."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support import install, python, until, write

import rlkit
from rlbase.errors import UsageError
from rlkit import Environment, from_arrays
from rlkit.evaluation import evaluator

LAYERS = [(np.ones((2, 3)), None)]
PAYS_SEED = """import sys; print('{"reward": %s}' % sys.argv[4])"""
evaluate = partial(rlkit.evaluate, episodes=2)


def test_a_change_to_any_part_of_the_key_misses_and_no_other_change_does(tmp_path, monkeypatch):
    write(tmp_path, {f"{folder}/world.py": PAYS_SEED for folder in ("a", "moved")} | {"b/world.py": f"{PAYS_SEED} "})
    write(tmp_path, {"a/data": "1", "moved/data": "1", "b/data": "2"})
    world = Environment(tmp_path / "a/world.py", files=[tmp_path / "a/data"])
    base = partial(evaluate, policy=from_arrays(LAYERS), environment=world, cache=tmp_path / "cache")
    first = base()
    misses = {
        "weights": {"policy": from_arrays([(np.ones((2, 3)) + 1e-12, None)])},
        "architecture": {"policy": from_arrays([*LAYERS, "tanh"])},
        "normaliser": {"policy": from_arrays(LAYERS, {"mean": [0] * 3, "std": [2] * 3})},
        "action rule": {"policy": from_arrays(LAYERS, rule="sampled")},
        "script": {"environment": replace(world, name=tmp_path / "b/world.py")},
        "script's file": {"environment": replace(world, files=[tmp_path / "b/data"])},
        "arguments": {"environment": replace(world, arguments=["--hard"])},
        "version": {"environment": replace(world, version="2")},
        "environment": {"environment": "corridor"},
        "horizon": {"environment": Environment("corridor", 3)},
        "seed": {"seed": 1},
        "cpus": {"cpus": 1},
        "memory": {"memory_mb": 256},
        "time": {"seconds": 200},
        "confinement": {"sandbox": "none"},
    }
    assert {name: base(**change).ran for name, change in misses.items()} == dict.fromkeys(misses, 2)
    moved = Environment(tmp_path / "moved/world.py", files=[tmp_path / "moved/data"])
    for change in ({"environment": moved}, {"jobs": 1}, {"confidence": 0.9}, {"bounds": (0, 2**32)}, {"seconds": 300}):
        again = base(**change)
        assert (again.ran, again.cached, again.rewards) == (0, 2, first.seeds)
    assert base(episodes=3).ran == 1 and base(cache=False).ran == 2
    monkeypatch.setattr(evaluator, "versions", lambda _: first.environment["software"] | {"numpy": "newer"})
    assert base().ran == 2


def test_installing_or_upgrading_what_a_script_imports_misses(tmp_path, monkeypatch):
    packages = write(tmp_path / "packages", {})
    monkeypatch.syspath_prepend(packages)
    monkeypatch.setenv("PYTHONPATH", str(packages))
    script = write(tmp_path, {"world.py": """import tides; print('{"reward": %s}' % tides.HEIGHT)"""}) / "world.py"
    run = partial(evaluate, from_arrays(LAYERS), script, cache=tmp_path / "cache", sandbox="none")
    assert run().failure_counts["crash"] == 2
    for version in (1, 2):
        install(packages, "ocean", version, "tides", f"HEIGHT = {version}")
        assert run().rewards == [version] * 2
    install(packages, "unrelated", 1, "unrelated")
    assert run().ran == 0


@pytest.mark.parametrize(
    ("files", "libraries"),
    [
        ({"a.py": "import json, numpy.linalg, rlkit, not_installed"}, ["numpy"]),
        ({"a.py": "def f():\n from scipy.stats import t\n import PIL as p"}, ["numpy", "pillow", "scipy"]),
        ({"a.py": "import b", "b.py": "import scipy", "notes.txt": "import PIL"}, ["numpy", "scipy"]),
        ({"a.py": "import scipy; from .PIL import x", "scipy.py": ""}, ["numpy"]),
        ({"a.py": "\ufeffimport scipy\r\n", "draft.py": "def"}, ["numpy", "scipy"]),
    ],
)
def test_a_scripts_libraries_are_the_packages_that_its_files_import(tmp_path, files, libraries):
    script, *beside = (write(tmp_path, files) / name for name in files)
    assert list(Environment(script, files=beside).libraries) == libraries


def test_a_gymnasium_id_can_name_the_package_that_registers_it():
    assert Environment("scipy.worlds:Tide-v0").libraries == ("gymnasium", "numpy", "scipy")


@pytest.mark.parametrize("script", ["1 / 0", """print('{"reward": NaN}')"""])
def test_a_failure_is_cached_with_its_cause(tmp_path, script):
    script = write(tmp_path, {"world.py": script}) / "world.py"
    first, again = (evaluate(from_arrays(LAYERS), script, cache=tmp_path / "cache") for _ in range(2))
    assert (again.ran, len(again.failures)) == (0, 2) and again.failures == first.failures


def stored(file):
    with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as connection:
        return connection.execute("SELECT count(*) FROM outcomes").fetchone()[0]
    return 0


def test_a_killed_evaluation_resumes(tmp_path):
    from_arrays(LAYERS).save(tmp_path / "policy")
    write(tmp_path, {"world.py": f"{PAYS_SEED}; import time; time.sleep(0.1)"})
    command = ["-m", "rlgrade", "evaluate", "policy", "--env", "world.py", "--cache", "cache"]
    command += ["--episodes", "30", "--jobs", "2", "--json"]
    with subprocess.Popen([sys.executable, *command], cwd=tmp_path, stderr=subprocess.DEVNULL) as killed:
        until(lambda: stored(tmp_path / "cache") >= 4, killed)
        killed.kill()
    kept = stored(tmp_path / "cache")
    answer = json.loads(python(*command, cwd=tmp_path).stdout)
    assert 4 <= kept < 30 and (answer["cached"], answer["ran"]) == (kept, 30 - kept)
    assert answer["rewards"] == answer["seeds"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 2", "has version 2"), ("PRAGMA application_id = 7", "is not a cache"), ("", "not a data")],
)
def test_another_file_is_refused_as_a_cache_and_left_alone(tmp_path, statement, message):
    file, script = tmp_path / "cache", write(tmp_path, {"world.py": PAYS_SEED}) / "world.py"
    evaluate(from_arrays(LAYERS), script, cache=file)
    with closing(sqlite3.connect(file)) as connection:
        connection.execute(statement)
    file.write_bytes(before := file.read_bytes() if statement else b"Someone's notes.\n" * 100)
    with pytest.raises(UsageError, match=message):
        evaluate(from_arrays(LAYERS), script, cache=file)
    assert file.read_bytes() == before
