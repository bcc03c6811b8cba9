"""What to do when no sandbox works, going by the system and by what bubblewrap said."""

import os
import shutil
import sys
from pathlib import Path

FROM_CONDA_FORGE = (
    'micromamba create -y -p ~/bubblewrap -c conda-forge bubblewrap && export PATH="$HOME/bubblewrap/bin:$PATH"'
)
CONTAINER_OPTIONS = (
    "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
)
# Settings of the kernel, each with the value that denies bubblewrap its user namespace and one that allows it.
FORBIDDING_SETTINGS = {"kernel.unprivileged_userns_clone": ("0", "1"), "user.max_user_namespaces": ("0", "15000")}


def bubblewrap_advice(reason: str, root: Path = Path("/")) -> str:
    """Return the likely cause of bubblewrap's failure, and the command that fixes it.

    `reason` is what bubblewrap said, and `root` is where the system's files are.
    """
    if sys.platform != "linux":
        return "A sandbox needs Linux. Grade in a Linux virtual machine, or on Windows in WSL 2: wsl --install"
    is_ubuntu_22 = "jammy" in _read(root / "etc/os-release")
    if "Unknown option" in reason or (reason == "not installed" and is_ubuntu_22):
        return f"This system's bubblewrap is older than 0.8. Take a newer one:\n  {FROM_CONDA_FORGE}"
    if reason == "not installed":
        installer = "dnf" if shutil.which("dnf") else "apt"
        return f"Install bubblewrap 0.8 or newer:\n  sudo {installer} install bubblewrap"
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return f"This container may not make namespaces. Start it again with:\n  docker run {CONTAINER_OPTIONS} ..."
    if _setting(root, "kernel.apparmor_restrict_unprivileged_userns") == "1":
        program = os.path.realpath(shutil.which("bwrap") or "/usr/bin/bwrap")
        profile = f"abi <abi/4.0>, profile rlgrade-bwrap {program} flags=(unconfined) {{ userns, }}"
        file = "/etc/apparmor.d/rlgrade-bwrap"
        command = f"echo '{profile}' | sudo tee {file} && sudo apparmor_parser --replace {file}"
        return f"AppArmor denies bubblewrap its namespaces. Allow them for that program alone:\n  {command}"
    for name, (forbidding, allowing) in FORBIDDING_SETTINGS.items():
        if _setting(root, name) == forbidding:
            return f"This kernel has user namespaces turned off. Turn them on:\n  sudo sysctl -w {name}={allowing}"
    return "Install bubblewrap 0.8 or newer and allow it user namespaces, or use Linux 6.12 or newer for sandlock."


def _setting(root: Path, name: str) -> str:
    return _read(root.joinpath("proc", "sys", *name.split("."))).strip()


def _read(file: Path) -> str:
    return file.read_text("utf-8") if os.access(file, os.R_OK) else ""
