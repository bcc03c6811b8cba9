#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail
root="$(cd "$(dirname "$0")" && pwd)"
root="${root%/source}"
umask 022
version="$(cat "$root/source/python-version")"

# The pinned libraries need the instructor's version of Python, in a final release: Ubuntu 22.04's 3.11 is not one.
fits() {
  "$1" -c "import ensurepip, sys; sys.exit(('%d.%d' % sys.version_info[:2], sys.version_info.releaselevel) != ('$version', 'final'))" 2>/dev/null
}

if fits python3; then
  python=python3
elif fits "python$version"; then
  python="python$version"
else
  python3 -m pip --version || (apt-get update && apt-get install -y python3-pip)
  python3 -m pip install --target "$root/uv" uv
  # Beside the autograder, because the unprivileged user cannot read root's home.
  export UV_PYTHON_INSTALL_DIR="$root/python"
  "$root/uv/bin/uv" python find --system --managed-python "$version" || "$root/uv/bin/uv" python install --no-bin "$version"
  python="$("$root/uv/bin/uv" python find --system --managed-python "$version")"
fi
command -v bwrap || (apt-get update && apt-get install -y bubblewrap) || echo "Going on without bubblewrap."
"$python" -m venv "$root/venv"
"$root/venv/bin/pip" install --requirement "$root/source/requirements.txt" "$root"/source/rlgrade-*.whl
