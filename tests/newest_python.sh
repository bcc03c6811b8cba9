#!/bin/sh
# Prints the path of the newest Python that rlgrade supports. Installs it into the given folder if it is missing.
set -eu
version=3.14
if "python$version" -c "import ensurepip" 2>/dev/null; then
  command -v "python$version"
elif command -v micromamba >/dev/null; then
  [ -x "$1/bin/python" ] || micromamba create --quiet --yes --prefix "$1" --channel conda-forge "python=$version" >&2
  echo "$1/bin/python"
else
  .venv/bin/pip install --quiet uv >&2
  export UV_PYTHON_INSTALL_DIR="$1"
  .venv/bin/uv python install --no-bin "$version" >&2
  .venv/bin/uv python find --system --managed-python "$version"
fi
