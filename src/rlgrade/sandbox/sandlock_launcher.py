"""Runs a command under sandlock, as `bwrap` does under bubblewrap: GRADER_PID POLICY_JSON COMMAND...

Landlock has no process namespace, so this process adopts whatever the command leaves behind, and ends it.
"""

import ctypes
import json
import os
import platform
import signal
import struct
import sys
import threading
import time
from contextlib import suppress

import psutil
import sandlock

PR_SET_SECCOMP, PR_CAPBSET_DROP, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 22, 24, 36, 38
PRLIMIT_NUMBERS = {"x86_64": 302, "aarch64": 261, "riscv64": 261}
# Landlock guards what files hold, not their modes, owners and times, nor how other processes are scheduled.
UNGUARDED_SYSCALLS = [
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat"),
    *("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
    *("setpriority", "ioprio_set", "sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr"),
]


def end_descendants() -> None:
    while alive := [p for p in psutil.Process().children(recursive=True) if _is_alive(p)]:
        for process in alive:
            with suppress(psutil.Error):
                process.kill()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False


def keep_prlimit_to_self(libc: ctypes.CDLL) -> None:
    """It can starve any process of the same user, but cannot be denied outright: every getrlimit goes through it."""
    load, jump_if_equal, finish, allow, deny = 0x20, 0x15, 0x06, 0x7FFF0000, 0x00050001
    instructions = [
        (load, 0, 0, 0),  # The call's number.
        (jump_if_equal, 0, 3, PRLIMIT_NUMBERS[platform.machine()]),
        (load, 0, 0, 16),  # Its first argument, which is 0 for the caller itself.
        (jump_if_equal, 1, 0, 0),
        (finish, 0, 0, deny),
        (finish, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *row) for row in instructions))
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    if libc.prctl(PR_SET_SECCOMP, 2, struct.pack("HP", len(instructions), ctypes.addressof(code)), 0, 0):
        sys.exit("this kernel refused a seccomp filter")


def follow_grader(grader: int) -> None:
    while os.getppid() == grader:
        time.sleep(0.2)
    end_descendants()


def main(grader: str, policy: str, *command: str) -> int:
    if sandlock.landlock_abi_version() < sandlock.min_landlock_abi():
        sys.exit(f"this kernel lacks Landlock ABI {sandlock.min_landlock_abi()}")
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for capability in range(64):  # Root would otherwise keep its powers across exec.
        libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
    keep_prlimit_to_self(libc)
    box = sandlock.Sandbox(**json.loads(policy), extra_deny_syscalls=UNGUARDED_SYSCALLS)
    process = box.popen(command)
    threading.Thread(target=follow_grader, args=(int(grader),), daemon=True).start()
    result = process.wait()
    end_descendants()
    return int(result.exit_code if result.exit_code >= 0 else 128 + (result.signal or signal.SIGKILL))


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
