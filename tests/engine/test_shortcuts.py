"""What makes checking quick must change no result, and must join no two runs."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import takewhile

import psutil
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, edit, is_alive, write
from toy_support import COMMAND, PROJECT, SOLUTION, TEMPLATE, copy_project

from rlbase.formats import printable
from rlbase.pages.figures import Chart, Row, Table
from rlbase.sandbox import cache
from rlgrade.gradebook import store
from rlgrade.judge.launch import SpareWorker
from rlgrade.judge.session import Session
from rlgrade.learner.checking import most_workers
from rlgrade.results import CriterionResult, Result

PROBES = ROOT / "tests" / "plain_probes"


def test_the_default_cache_is_emptied_past_its_limit_and_a_named_one_never(tmp_path, monkeypatch):
    monkeypatch.delenv(cache.VARIABLE)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = tmp_path / cache.own_cache()[cache.VARIABLE]
    entry = write(folder, {"library/entry": "small"}) / "library" / "entry"
    assert cache.own_cache() and entry.exists() and tmp_path in folder.parents
    os.truncate(entry, cache.MAX_MB * 2**20 + 1)
    with monkeypatch.context() as named:
        named.setenv(cache.VARIABLE, str(folder))
        assert cache.own_cache() and entry.exists()
    assert cache.own_cache() and not entry.exists()
    monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path, {"a file": ""}) / "a file"))
    assert cache.own_cache() == {}


def test_a_spare_worker_serves_one_session_and_a_dead_one_serves_none():
    def worker_id(spare):
        with Session({"my_model.py": b"from os import getpid as attempt"}, PROBES, PROJECT.settings.limits) as session:
            session.spare = spare
            return session.call("attempt", "", {}, 20).value

    with closing(SpareWorker()) as spare:
        spare.prepare(PROBES)
        first = spare._waiting.process.pid
        assert worker_id(spare) == first != worker_id(spare)
        spare.prepare(PROBES)
        (dead := spare._waiting.process).kill()
        dead.wait()
        assert worker_id(spare) != dead.pid


def test_a_session_can_be_interrupted_while_its_worker_imports_its_libraries(tmp_path):
    endless = f"import pathlib, time\npathlib.Path({str(tmp_path / 'began')!r}).touch()\ntime.sleep(100)"
    probes = write(tmp_path / "probes", {"__init__.py": endless})
    with Session({"my_model.py": b""}, probes, PROJECT.settings.limits) as session, ThreadPoolExecutor(1) as thread:
        loading = thread.submit(session.load)
        while not ((tmp_path / "began").exists() or loading.done()):
            time.sleep(0.02)
        session.interrupt()
        assert loading.exception().summary == "The check was interrupted."


def test_each_round_of_watch_starts_afresh_and_its_spares_end_with_it(tmp_path):
    marking = "import builtins\nassert not hasattr(builtins, 'mark')\nbuiltins.mark = 1\n" + TEMPLATE
    file = write(tmp_path, {"my_model.py": marking}) / "my_model.py"
    command = [*COMMAND, "check", PROJECT.name, "--implementation", file, "--stage", "1", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            for comment in ("\n# Saved again.\n", ""):
                round_ = "".join(takewhile(lambda line: not line.startswith("Watching"), watcher.stdout))
                assert "moves: not implemented" in round_
                if comment:
                    file.write_text(marking + comment)
            spares = psutil.Process(watcher.pid).children()
        finally:
            watcher.terminate()
    assert len(spares) == most_workers() and not any(map(is_alive, spares))


def test_a_round_of_watch_uses_up_the_workers_that_were_waiting(tmp_path):
    file = write(tmp_path, {"my_model.py": TEMPLATE}) / "my_model.py"
    command = [*COMMAND, "check", PROJECT.name, "--implementation", file, "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            list(takewhile(lambda line: not line.startswith("Watching"), watcher.stdout))
            waiting = psutil.Process(watcher.pid).children()
            write(tmp_path, {"my_model.py": SOLUTION})
            assert "every stage passes" in "".join(takewhile(lambda line: "Watching" not in line, watcher.stdout))
            assert waiting and not any(map(is_alive, waiting))
        finally:
            watcher.terminate()


def test_a_waiting_worker_has_the_projects_libraries_unless_they_could_hide_a_file(tmp_path):
    project = copy_project(tmp_path / "course")
    edit(project.folder / "project.toml", "independent_checks", 'libraries = ["scipy"]\nindependent_checks')
    telling = "import sys\nraise ValueError(f'preloaded: {\"scipy\" in sys.modules}')"
    file = write(tmp_path / "work", {"my_model.py": telling}) / "my_model.py"
    command = [*COMMAND, "--course", project.course, "check", project.name, "--implementation", file, "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            for expected, new_file in ((False, "helper.py"), (True, "statistics.py"), (False, "last.py")):
                assert f"preloaded: {expected}" in "".join(takewhile(lambda line: "Watch" not in line, watcher.stdout))
                write(file.parent, {new_file: ""})
        finally:
            watcher.terminate()


def test_a_class_row_is_the_result_without_its_evidence(tmp_path):
    bare = CriterionResult(title="One", verdict="revise", next_step="Try again.", digest="abc")
    evidence = {
        "tables": [Table(title="t", columns=["c"], rows=[Row(cells=["1"])])],
        "charts": [Chart(title="c", x_label="x", y_label="y", series=[])],
        "provenance": {"made at": "noon"},
    }
    common = {"project": "p", "title": "P", "learner": "a", "name": "A", "sandbox": "none", "graded_at": "now"}
    result = Result(**common, status="graded", overall="revise", criteria={"one": bare.model_copy(update=evidence)})
    store.save_result(tmp_path, result)
    (row,) = store.class_rows(tmp_path)
    assert row.model_dump() == result.model_copy(update={"criteria": {"one": bare}}).model_dump()
    assert store.load_result(tmp_path, "a").criteria["one"].tables


@given(st.text(st.characters(max_codepoint=0xE000, exclude_categories=())))
def test_printable_replaces_controls_and_surrogates_and_nothing_else(text):
    def unsafe(code):
        return (code < 32 and code not in (9, 10)) or 0x7F <= code <= 0x9F or 0xD800 <= code <= 0xDFFF

    assert printable(text) == "".join("\ufffd" if unsafe(ord(letter)) else letter for letter in text)
