"""Runs a command without the network, where the kernel allows that: COMMAND...

With no command, the exit code says whether it does.
"""

import os
import platform
import sys

from rlbase.sandbox import seccomp

if __name__ == "__main__":
    is_offline = platform.machine() in seccomp.CALLS and seccomp.install(seccomp.deny_network())
    if sys.argv[1:]:
        os.execvp(sys.argv[1], sys.argv[1:])
    sys.exit(0 if is_offline else 1)
