import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_compilations(tmp_path_factory):
    """Variants differ in a line, so unsandboxed workers share most of what they compile."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.mktemp("compiled")))
        patch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        for name in [name for name in os.environ if name in ("JAX_ENABLE_X64", "XLA_FLAGS")]:
            patch.delenv(name)
        yield
