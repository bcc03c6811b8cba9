"""Runs a command under sandlock, as `bwrap` does under bubblewrap: GRADER_PID POLICY_JSON COMMAND...

Landlock has no process namespace, so this process adopts whatever the command leaves behind, and ends it.
"""

import ctypes
import json
import os
import platform
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil
import sandlock

from rlbase.sandbox import seccomp

PR_CAPBSET_DROP = 24
PR_SET_CHILD_SUBREAPER = 36
# Landlock guards what files hold, not their modes, owners and times, nor how other processes are scheduled.
UNGUARDED_SYSCALLS = [
    *("fchmod", "fchmodat", "fchmodat2", "fchown", "fchownat", "utimensat"),
    *("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
    *("setpriority", "ioprio_set", "sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr"),
]
# Newer architectures never had these, and sandlock refuses a name that it does not know.
OLDER_SYSCALLS = ["chmod", "chown", "lchown", "utime", "utimes", "futimesat"]


def denied_syscalls(machine: str) -> list[str]:
    """Return the system calls to deny on this architecture, beyond those that sandlock denies itself."""
    return UNGUARDED_SYSCALLS + OLDER_SYSCALLS if machine == "x86_64" else UNGUARDED_SYSCALLS


def end_descendants() -> None:
    """Kill every descendant of this process, again and again until none is alive."""
    while alive := [p for p in psutil.Process().children(recursive=True) if _is_alive(p)]:
        for process in alive:
            with suppress(psutil.Error):
                process.kill()


def _is_alive(process: psutil.Process) -> bool:
    """Return whether a process can still run. One whose main thread has ended shows as a zombie."""
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False


def follow_grader(grader: int) -> None:
    """Wait until the grader, this process's parent, has died, and then kill the sandboxed command."""
    while os.getppid() == grader:
        time.sleep(0.2)
    end_descendants()


def main(grader: str, policy: str, *command: str) -> int:
    """Run `command` under the policy, and return its exit code, or 128 plus the signal that killed it."""
    if sandlock.landlock_abi_version() < sandlock.min_landlock_abi():
        sys.exit(f"this kernel lacks Landlock ABI {sandlock.min_landlock_abi()}")
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for capability in range(64):  # Root would otherwise keep its powers across exec.
        libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
    if not seccomp.install(seccomp.deny_limits_of_others()):
        sys.exit("this kernel refused a seccomp filter")
    box = sandlock.Sandbox(**json.loads(policy), extra_deny_syscalls=denied_syscalls(platform.machine()))
    process = box.popen(command)
    threading.Thread(target=follow_grader, args=(int(grader),), daemon=True).start()
    result = process.wait()
    end_descendants()
    if result.exit_code >= 0:
        return int(result.exit_code)
    return 128 + int(result.signal or signal.SIGKILL)


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
