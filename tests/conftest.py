import asyncio
import os
import signal

import pytest
from hypothesis import settings

from coprover.lean.process.process import open_lean
from coprover.lean.project.project import open_folder, open_project
from tests import in_process
from tests.lean.search.libraries import opened
from tests.runs import INDEXED, SCRIPTED_ASSIST

LONG_FILES = ("test_snapshots.py", "test_project.py", "test_navigation.py", "test_process.py", "test_limits.py")

# In a background job SIGINT is ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    if "toolchain" in item.fixturenames or item.path.name in LONG_FILES:
        item.add_marker("long")


@pytest.fixture(autouse=True, scope="session")
def no_traces_in_the_home_folder(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True, scope="session")
def no_lean_is_left():
    yield
    in_process.wait_for(in_process.close_sessions())


@pytest.fixture(autouse=True)
def no_personal_settings(monkeypatch, tmp_path_factory):
    """No test sees the keys, endpoints or settings of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("COPROVER_", "ANTHROPIC_", "OPENAI_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("COPROVER_ASSIST", SCRIPTED_ASSIST)
    monkeypatch.setenv("COPROVER_INDEX_MODULES", ",".join(INDEXED))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture
async def lean(tmp_path):
    """Real Lean, sandboxed, for a lone file."""
    file = tmp_path / "Main.lean"
    file.write_text("")
    return await open_lean(open_project(file))


@pytest.fixture(scope="session")
def toolchain(tmp_path_factory):
    """Lean for a lone file, with `INDEXED` indexed in the user's cache."""

    async def index():
        lean = await open_lean(open_folder(tmp_path_factory.mktemp("lone")))
        async with opened(lean) as library:
            await library.wait_indexed()
        return lean

    return asyncio.run(index())
