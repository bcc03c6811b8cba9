import os
import shutil
from contextlib import ExitStack

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_compilations(tmp_path_factory):
    """Variants differ in a line, so unsandboxed workers share most of what they compile."""
    with pytest.MonkeyPatch.context() as patch:
        compiled = tmp_path_factory.mktemp("compiled")
        patch.setenv("RLGRADE_CACHE", str(compiled))
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(compiled))
        patch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        for name in [name for name in os.environ if name in ("JAX_ENABLE_X64", "XLA_FLAGS")]:
            patch.delenv(name)
        yield


@pytest.fixture
def cluster(tmp_path):
    from dask_cluster import Cluster

    (tmp_path / "cluster").mkdir()
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path / "cluster")


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)
