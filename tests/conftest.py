from functools import cache
from importlib.util import find_spec

import pytest
from hypothesis import settings

from tests.support.captures import truth_of
from tfprof_widgets import load
from workloads import record

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Runs a module's workloads for real, once, and gives each one's profile and truth by name."""

    @cache
    def record_module(module, *names):
        if not find_spec(framework := "jax" if module == "jax_loops" else "tensorflow"):
            pytest.skip(f"{framework} is not installed")
        directory = tmp_path_factory.mktemp(module)
        record(directory, *(f"{module}.{name}" for name in names))
        return {
            name: (load(directory / f"{module}.{name}"), truth_of(directory / f"{module}.{name}")) for name in names
        }

    return record_module
