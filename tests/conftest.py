import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support import SHARED

pytest_plugins = ["tests.support.corpus", "tests.support.browser", "tests.support.services"]

MISSING_DATA = f"the real test data is not in {SHARED}"

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
hypothesis_settings.load_profile("seeded")


def fail_skip_in_ci(report):
    is_ci = os.environ.get("CI") == "true"
    if report.skipped and is_ci and MISSING_DATA not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"CI installs everything, so nothing may skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Run `item` and its fixtures offline with empty caches, unless it is marked `heavy`."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("heavy"):
            empty_directory = Path(os.environ["MISHEARD_DATA_DIR"]) / "empty-cache"
            patch.setenv("MISHEARD_MODELS_DIR", str(empty_directory))
            patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(empty_directory))
            patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
            patch.setattr("tests.support.voice.may_synthesise", False)
        return (yield)


@pytest.fixture(scope="session")
def shared():
    """Return the external test data directory `SHARED`, or skip the test if it is missing."""
    if not SHARED.is_dir():
        pytest.skip(MISSING_DATA)
    return SHARED


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path_factory):
    settings.MEDIA_ROOT = tmp_path_factory.mktemp("files")
