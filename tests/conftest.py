import gc
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

# The heap of a test run is large, and nearly all of it lives to the end.
gc.set_threshold(50_000, 20, 100)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "reference_data" in item.fixturenames:
            item.add_marker("reference_data")


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(os.environ.get("LINEUPLAB_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not any(folder.glob("*.csv")):
        pytest.skip(f"no reference data in {folder}; set LINEUPLAB_REFERENCE_DATA")
    return folder


@pytest.fixture(scope="session")
def run_r():
    """A function that runs R code and returns what it printed."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")

    def run(code):
        done = subprocess.run(["Rscript", "-"], input=code, capture_output=True, text=True)
        if "there is no package called" in done.stderr:
            pytest.skip(done.stderr)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import Cluster, find_programs

    if not find_programs():
        pytest.skip("PostgreSQL is not installed")
    with Cluster() as cluster:
        yield cluster


def pytest_addoption(parser):
    parser.addoption(
        "--api-examples", type=int, default=2, help="requests that Schemathesis makes up for each route"
    )


def pytest_make_parametrize_id(val, argname):
    # A compressed file holds the time it was made, and parallel workers must agree on every test's name.
    return argname if isinstance(val, bytes) else None
