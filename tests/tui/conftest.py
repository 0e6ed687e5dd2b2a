import signal
import time
from types import SimpleNamespace

import pytest

from coprover.agent.run.folder import list_runs
from coprover.tui.model import clock
from tests.runs import PATIENCE_SECONDS, Engine
from tests.tui.recorded import NOW


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    for name in ("NO_COLOR", "VISUAL", "EDITOR", "TEXTUAL_THEME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def patient_keys(monkeypatch):
    """On a busy machine the engine can take longer to answer than a person would wait."""
    monkeypatch.setattr("coprover.tui.widgets.screen.KEYS_WAIT_SECONDS", PATIENCE_SECONDS)


@pytest.fixture
def still_clock(monkeypatch):
    """The same time of day everywhere, on any day."""
    still = SimpleNamespace(time=lambda: NOW, localtime=lambda at: time.gmtime(min(at, NOW)), strftime=time.strftime)
    monkeypatch.setattr(clock, "time", still)


@pytest.fixture
def later_engines(tmp_path):
    """Ends those that the app has started."""
    yield
    for run in list_runs(tmp_path / ".coprover"):
        Engine(run).kill(signal.SIGTERM)
