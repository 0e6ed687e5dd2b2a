"""The live table, in a real pseudo-terminal."""

import json
import signal

import pytest

from coprover.agent.scheduling.folder import Batch
from tests.projects import write
from tests.runs import DOUBLE, Engine, coprover, edit, submit
from tests.scripted import Gate, ScriptedServer, call
from tests.tui.terminal import Terminal

DOWN = "\x1b[B"


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE, "[b]\x1b[2J.lean": DOUBLE})
    yield tmp_path
    for slot in Batch.load(tmp_path / "b").slots():
        Engine(slot.run).kill(signal.SIGTERM)


@pytest.mark.slow
def test_enter_steps_into_an_attempt_and_help_is_counted_apart(folder):
    gate, prove = Gate(), edit("sorry", "omega") + submit()
    script = [call("view_working_file").held(gate), prove.held(last := Gate()), prove]
    with (
        ScriptedServer(script) as server,
        Terminal("batch", ".", "--out", "b", "--jobs", 1, "--tools", "file", *server.flags(), cwd=folder) as terminal,
    ):
        terminal.expect("1 running")
        terminal.expect("[b]␛[2J")
        server.wait_for_request(1)
        terminal.type(f"{DOWN}\r")
        terminal.expect("has not begun")
        terminal.type("\r]\r")
        terminal.expect("double_ge")
        terminal.type("hTry omega.\x13")
        Engine(Batch.load(folder / "b").slots()[0].run).until(lambda state: state.steering.helped)
        gate.release()
        assert "Try omega." in server.wait_for_request(2).text
        terminal.type("q1")
        terminal.expect("running helped")
        last.release()
        assert terminal.wait() == 0
    assert "Solved 2 of 2, for $0.00. A person helped with 1" in terminal.output
    [figures] = json.loads(coprover("report", "b", "--json", cwd=folder).stdout)["batches"]
    assert (figures["solved"], figures["solved_with_help"]) == (1, 1)


@pytest.mark.long
def test_quitting_asks_and_then_stops_the_attempts(folder):
    with (
        ScriptedServer([call("view_working_file").held(Gate())]) as server,
        Terminal("batch", ".", "--out", "b", "--jobs", 1, "--tools", "file", *server.flags(), cwd=folder) as terminal,
    ):
        terminal.expect("1 running")
        server.wait_for_request(1)
        terminal.type("q")
        terminal.expect("Stop the batch?")
        terminal.type("2")
        assert terminal.wait() == 1
    assert "1 stopped, 1 waiting" in terminal.output
