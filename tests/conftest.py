import pytest
from hypothesis import HealthCheck, settings

from h5lite._runtime import workers

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile("quick")

workers._LEAST_THREADED_WORK = 0  # so that the tests' small values reach the thread pool too

pytest.register_assert_rewrite("tests.support")


@pytest.fixture
def file(tmp_path):
    """The path of a file that doesn't exist yet."""
    return tmp_path / "data.h5"
