"""The seccomp filters that rlgrade adds to a sandbox. The launchers import this, so it imports little."""

import ctypes
import errno
import platform
import socket
import struct
from typing import NamedTuple


class Calls(NamedTuple):
    """The kernel's mark for a machine's calling convention, and the numbers of some system calls in it."""

    convention: int
    sched_setaffinity: int
    prlimit: int
    socket: int


CALLS = {
    "x86_64": Calls(0xC000003E, 203, 302, 41),
    "aarch64": Calls(0xC00000B7, 122, 261, 198),
    "riscv64": Calls(0xC00000F3, 122, 261, 198),
}
IO_URING_SETUP = 425
X32_CALLS = 0x40000000
LOAD, JUMP_IF_EQUAL, JUMP_IF_AT_LEAST, FINISH = 0x20, 0x15, 0x35, 0x06
NUMBER, CONVENTION, FIRST_ARGUMENT = 0, 4, 16
ALLOW, DENY = (FINISH, 0, 0, 0x7FFF0000), (FINISH, 0, 0, 0x00050000 | errno.EPERM)
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
# An operation, how many instructions to skip if its test holds and if it does not, and its value.
Instruction = tuple[int, int, int, int]


def deny_affinity() -> bytes:
    """A filter that keeps a process from choosing other cores."""
    return _program(_deny(CALLS[platform.machine()].sched_setaffinity))


def deny_limits_of_others() -> bytes:
    """A filter that allows prlimit on the caller alone. It cannot be denied outright: getrlimit goes through it."""
    return _program(_deny_unless(CALLS[platform.machine()].prlimit, first_argument=0))


def deny_network() -> bytes:
    """A filter that allows Unix sockets and no others. io_uring could open one unseen, so it is denied too."""
    return _program([*_deny(IO_URING_SETUP), *_deny_unless(CALLS[platform.machine()].socket, socket.AF_UNIX)])


def install(program: bytes) -> bool:
    """Put a filter on this process and all that it starts. Returns whether the kernel took it."""
    libc, code = ctypes.CDLL(None), ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // struct.calcsize("HBBI"), ctypes.addressof(code))
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    return bool(libc.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, header, 0, 0) == 0)


def _deny(call: int) -> list[Instruction]:
    return [(JUMP_IF_EQUAL, 0, 1, call), DENY]


def _deny_unless(call: int, first_argument: int) -> list[Instruction]:
    """It loads the argument in place of the call's number, so it has to be a program's last rule."""
    return [(JUMP_IF_EQUAL, 0, 3, call), (LOAD, 0, 0, FIRST_ARGUMENT), (JUMP_IF_EQUAL, 1, 0, first_argument), DENY]


def _program(rules: list[Instruction]) -> bytes:
    # Another convention numbers its calls in another way, so all of them are denied.
    own_convention_only = [
        (LOAD, 0, 0, CONVENTION),
        (JUMP_IF_EQUAL, 1, 0, CALLS[platform.machine()].convention),
        DENY,
        (LOAD, 0, 0, NUMBER),
        (JUMP_IF_AT_LEAST, 0, 1, X32_CALLS),
        DENY,
    ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in [*own_convention_only, *rules, ALLOW])
