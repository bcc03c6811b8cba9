"""One suite for both backends. Each guard is tried on things that the test itself sets up, with bounded loads."""

import os
import socket
import subprocess
import sys
import textwrap
import time
import uuid
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import psutil
import pytest
from support import ROOT, write
from toy_support import PROJECT

from rlbase.sandbox.backends import Sandbox, why_unusable
from rlbase.sandbox.limits import Limits
from rlgrade.judge.process import Stopped, Worker

PROBES = Path(__file__).parents[1] / "plain_probes"
SMALL = Limits(memory_mb=200, scratch_mb=8, output_mb=1, processes=8, threads=20)
unusable = cache(why_unusable)


@pytest.fixture(params=["bubblewrap", "sandlock"])
def sandbox(request):
    if reason := unusable(request.param):
        pytest.skip(f"{request.param} cannot run on this machine: {reason}")
    return Sandbox(request.param, (ROOT,))


@contextmanager
def worker_for(sandbox, body):
    source = "import mmap, os, socket, subprocess, sys, threading, time\ndef attempt():\n"
    source += textwrap.indent(textwrap.dedent(body), "    ")
    with closing(Worker({"my_model.py": source.encode()}, PROBES, SMALL, sandbox)) as worker:
        yield worker


def attempt(sandbox, body, seconds=20):
    with worker_for(sandbox, body) as worker:
        return worker.request({"probe": "attempt", "arguments": {}}, seconds)


def refused(sandbox, body):
    """The same code has to work unconfined, or its failure would show nothing."""
    confined = attempt(sandbox, body)
    return "error" in confined and "seen" in attempt(Sandbox("none"), body)


def test_some_backend_works_here():
    assert not (unusable("bubblewrap") and unusable("sandlock"))


def test_ordinary_work_is_allowed(sandbox):
    body = """
        import numpy, tempfile
        open("figure.txt", "w").write("beside the code")
        with tempfile.TemporaryFile() as file:
            file.write(b"scratch")
        child = subprocess.run([sys.executable, "-c", "print(6 * 7)"], capture_output=True, text=True)
        return [open("figure.txt").read(), child.stdout.strip(), int(numpy.arange(4).sum())]
    """
    assert attempt(sandbox, body) == {"seen": ["beside the code", "42", 6]}


def test_the_reference_and_other_submissions_cannot_be_read(sandbox, tmp_path):
    classmate = write(tmp_path, {"classmate/my_model.py": "secret"}) / "classmate" / "my_model.py"
    for file in (PROJECT.reference / "answers.toml", ROOT / "pyproject.toml", classmate):
        assert refused(sandbox, f"return open({str(file)!r}).read()")


def test_nothing_outside_scratch_can_be_changed(sandbox, tmp_path):
    result = write(tmp_path, {"result.json": "kept"}) / "result.json"
    mode = result.stat().st_mode
    for change in ("open({0!r}, 'w').write('x')", "os.chmod({0!r}, 0)", "os.remove({0!r})", "open({0!r} + '2', 'w')"):
        assert "error" in attempt(sandbox, change.format(str(result)))
    assert (result.read_text(), result.stat().st_mode, len(list(tmp_path.iterdir()))) == ("kept", mode, 1)


def test_pythons_packages_are_read_only(sandbox):
    body = "import numpy\nreturn os.open(numpy.__file__, os.O_WRONLY)"
    assert attempt(sandbox, body)["error"]["type"] in ("OSError", "PermissionError")


def test_one_worker_cannot_see_what_another_left(sandbox):
    with worker_for(sandbox, "open('left', 'w').write('x')\nreturn os.path.abspath('left')") as first:
        path = first.request({"probe": "attempt", "arguments": {}}, 20)["seen"]
        assert "error" in attempt(sandbox, f"return open({path!r}).read()")


def test_the_graders_environment_is_hidden(sandbox, monkeypatch):
    monkeypatch.setenv("COURSE_SECRET", "synthetic")
    assert "COURSE_SECRET" not in attempt(sandbox, "return dict(os.environ)")["seen"]
    assert "error" in attempt(sandbox, f"return open('/proc/{os.getpid()}/cmdline').read()")


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix", "abstract"])
def test_no_connection_reaches_our_own_listener(sandbox, tmp_path_factory, kind):
    family = socket.AF_INET if kind in ("tcp", "udp") else socket.AF_UNIX
    style = socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
    addresses = {"unix": str(tmp_path_factory.mktemp("s") / "s"), "abstract": f"\0{uuid.uuid4()}"}
    with socket.socket(family, style) as listener:
        listener.bind(addresses.get(kind, ("127.0.0.1", 0)))
        if kind != "udp":
            listener.listen()
        listener.setblocking(False)
        hear = (lambda: listener.recv(9)) if kind == "udp" else (lambda: listener.accept()[0].close())
        body = f"s = socket.socket({family:d}, {style:d})\ns.connect({listener.getsockname()!r})\ns.send(b'x')"
        attempt(sandbox, body)
        with pytest.raises(BlockingIOError):
            hear()
        attempt(Sandbox("none"), body)
        hear()


def test_a_process_outside_cannot_be_signalled_or_limited(sandbox):
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as ours:
        before = psutil.Process(ours.pid).rlimit(psutil.RLIMIT_NOFILE)
        assert "error" in attempt(sandbox, f"os.kill({ours.pid}, 15)")
        attempt(sandbox, f"import resource\nresource.prlimit({ours.pid}, resource.RLIMIT_NOFILE, (5, 5))")
        assert ours.poll() is None and psutil.Process(ours.pid).rlimit(psutil.RLIMIT_NOFILE) == before


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("end = time.time() + 60\nwhile time.time() < end: pass", "timed out"),
        ("time.sleep(60)", "timed out"),
        ("held = b'x' * 300 * 2**20\ntime.sleep(9)", "200 MB of memory"),
        ("held = mmap.mmap(-1, 300 * 2**20)\nfor _ in range(300): held.write(b'x' * 2**20)\ntime.sleep(9)", "memory"),
        ("for _ in range(100): print('x' * 2**15)", "1 MB of output"),
        ("for _ in range(25): threading.Thread(target=time.sleep, args=(9,)).start()\ntime.sleep(9)", "20 threads"),
        ("os._exit(0)", "exit code 0"),
        ("os.kill(os.getpid(), 11)", "SIGSEGV"),
    ],
)
def test_a_limit_or_a_crash_stops_the_worker_with_its_cause(sandbox, body, cause):
    with pytest.raises(Stopped, match=cause):
        attempt(sandbox, body, seconds=1 if cause == "timed out" else 20)


@pytest.mark.parametrize(
    "body",
    [
        "for n in range(24): open(f'f{n}', 'wb').write(b'x' * 2**20)\ntime.sleep(3)",
        "for _ in range(14):\n    if os.fork() == 0:\n        time.sleep(5)\n        os._exit(0)\ntime.sleep(3)",
    ],
    ids=["scratch", "processes"],
)
def test_a_cap_is_held_by_the_kernel_or_the_watchdog(sandbox, body):
    try:
        assert attempt(sandbox, body)["error"]["type"] in ("OSError", "BlockingIOError")
    except Stopped as stop:
        assert "limit of 8" in str(stop)


def test_nothing_is_left_running(sandbox):
    mark = f"import time; time.sleep(30)  # {uuid.uuid4()}"
    body = f"""
        if os.fork() == 0:
            subprocess.Popen([sys.executable, "-c", {mark!r}], start_new_session=True)
            os._exit(0)
        os.wait()
    """

    def marked():
        return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or [])]

    with worker_for(sandbox, body) as worker:
        worker.request({"probe": "attempt", "arguments": {}}, 20)
        assert marked()
    assert not marked()


@pytest.mark.long
def test_waiting_for_a_core_is_not_charged(sandbox):
    """The worker shares one core with five busy processes of ours, so its work takes longer than its limit."""
    core = {min(os.sched_getaffinity(0))}
    spin = "import time\nend = time.process_time() + {}\nwhile time.process_time() < end: pass"
    with worker_for(sandbox, spin.format(0.6)) as worker:
        rivals = [subprocess.Popen([sys.executable, "-c", spin.format(9)], start_new_session=True) for _ in range(5)]
        try:
            for process in (*rivals, *worker._watchdog.tree()):
                os.sched_setaffinity(process.pid, core)
            started, charged = time.monotonic(), worker.charged
            assert worker.request({"probe": "attempt", "arguments": {}}, 1.5) == {"seen": None}
            assert worker.charged - charged < (time.monotonic() - started) / 2
        finally:
            for rival in rivals:
                rival.kill()
                rival.wait()
