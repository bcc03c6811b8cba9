"""What every confined process shares: its thread settings, and how it is ended."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def end_process(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process and its process group, and wait for it to end."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(OSError), process:  # Leaving the block closes the pipes and reaps the process.
        process.kill()
