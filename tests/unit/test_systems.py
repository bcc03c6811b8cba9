"""Setting up on other systems. What cannot be had here is tried with that system's files, names or messages."""

import os
import runpy
import subprocess
import sys

import pytest
from support import ROOT, write
from toy_support import COURSE, copy_project, rlgrade

from rlbase.sandbox.advice import bubblewrap_advice
from rlbase.sandbox.sandlock_launcher import denied_syscalls

unsupported = runpy.run_path(str(ROOT / "projects/launch.py"))["unsupported"]


def test_selftest_passes_here():
    done = rlgrade("selftest")
    assert done.returncode == 0 and done.stdout.endswith("This machine can check and grade.\n"), done.stdout


def test_selftest_names_the_command_that_mends_the_sandbox(tmp_path):
    write(tmp_path, {"bwrap": "#!/bin/sh\necho 'bwrap: Unknown option --disable-userns' >&2; exit 1"})
    (tmp_path / "bwrap").chmod(0o755)
    refusing = "import sys, rlbase.sandbox.backends as b, rlgrade.cli\nb._sandlock = lambda *_: ['/bin/false']\n"
    command = [sys.executable, "-c", f"{refusing}rlgrade.cli.main(['selftest'], {str(COURSE)!r})"]
    done = subprocess.run(command, env=os.environ | {"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1 and "older than 0.8" in done.stdout and "can check, and cannot grade" in done.stdout


def test_a_learners_selftest_needs_no_sandbox(tmp_path):
    done = rlgrade("--course", copy_project(tmp_path, reference=False).course, "selftest")
    assert done.returncode == 0 and done.stdout.endswith("This machine can check.\n")


@pytest.mark.parametrize(
    ("reason", "files", "command"),
    [
        ("not installed", {}, "install bubblewrap"),
        ("not installed", {"etc/os-release": "VERSION_CODENAME=jammy"}, "micromamba create"),
        ("bwrap: Unknown option --disable-userns", {".dockerenv": ""}, "micromamba create"),
        ("bwrap: No permissions to create new namespace", {".dockerenv": ""}, "--security-opt seccomp=unconfined"),
        (
            "bwrap: setting up uid map",
            {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"},
            "apparmor_parser",
        ),
        ("bwrap: No permissions", {"proc/sys/user/max_user_namespaces": "0\n"}, "sysctl -w user.max_user_namespaces"),
    ],
)
def test_each_cause_of_bubblewraps_failure_gets_its_own_command(tmp_path, reason, files, command):
    assert command in bubblewrap_advice(reason, write(tmp_path, files))


def test_sandlock_is_given_only_system_calls_that_the_architecture_has():
    only_on_x86 = {"chmod", "chown", "lchown", "utime", "utimes", "futimesat"}
    assert set(denied_syscalls("x86_64")) - set(denied_syscalls("aarch64")) == only_on_x86


@pytest.mark.parametrize(
    ("version", "system", "machine", "words"),
    [
        ((3, 15), "Linux", "x86_64", "make setup PYTHON=python3.14"),
        ((3, 10), "Linux", "x86_64", "need 3.11 to 3.14"),
        ((3, 12), "Darwin", "x86_64", "Colab"),
    ],
)
def test_a_python_without_jaxlib_is_told_so_before_pip_runs(version, system, machine, words):
    assert words in unsupported(version, system, machine) and unsupported((3, 14), "Darwin", "arm64") is None
