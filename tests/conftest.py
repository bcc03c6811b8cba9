import compileall
import os
import shutil
from contextlib import ExitStack

import pytest
import support
from hypothesis import settings
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Compile the packages once. Under PYTHONDONTWRITEBYTECODE, as in many containers, each process would again."""
    compileall.compile_dir(support.ROOT / "src", quiet=2)


@pytest.fixture(scope="session", autouse=True)
def run_folder(tmp_path_factory):
    """The temporary folder of the whole run. Each of xdist's processes has its own inside it."""
    own = tmp_path_factory.getbasetemp()
    support.run_folder = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    return support.run_folder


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


@pytest.fixture
def offline_page(browser):
    """A page that may load nothing but itself, and logs no error."""
    page, trouble = browser.new_page(offline=True), []
    page.on(
        "request",
        lambda request: (
            request.resource_type == "document" or request.url.startswith("data:") or trouble.append(request.url)
        ),
    )
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.dismiss()))
    yield page
    page.close()
    assert trouble == []
