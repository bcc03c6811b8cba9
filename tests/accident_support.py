"""Killing a worker at a known moment."""

import subprocess
from contextlib import suppress

import psutil
from support import until

# Starting a child marks the moment at which the test kills its parent.
PAUSE = "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'import time; time.sleep(1) # pausing'])\n"


def start(command, folder, **options):
    """Start a command in a folder, with all that it prints in one pipe."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(list(map(str, command)), cwd=folder, **pipes, **options)


def kill_the_pausing_worker(ours):
    """Wait until a descendant of our process runs PAUSE, and kill that descendant."""

    def pausing():
        with suppress(psutil.Error):
            children = psutil.Process(ours.pid).children(True)
            return next((one.parent() for one in children if "".join(one.cmdline()).endswith("# pausing")), None)

    until(pausing, ours).kill()
