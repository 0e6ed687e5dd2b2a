import pytest

import coprover
from coprover.agent.client import launch
from coprover.agent.run.folder import find_run
from coprover.agent.run.orders import Plan
from coprover.agent.settings.settings import Settings
from tests.runs import DOUBLE, Engine
from tests.scripted import Gate, ScriptedServer, say


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Main.lean").write_text(DOUBLE)
    return tmp_path / "Main.lean"


@pytest.mark.slow
async def test_prove_and_verify_work_even_under_an_event_loop(file):
    seen = []
    result = coprover.prove("Main.lean:double_ge", on_event=lambda event: seen.append(event.type), model="tactics")
    assert (result.outcome, result.cost_usd, seen[-1]) == ("proved", 0, "ended")
    assert coprover.verify(file, result.proof, targets=["double_ge"]).accepted
    assert coprover.verify(file, file, strict=True).outcome == "rejected"
    with pytest.raises(coprover.BadInput, match="Did you mean `budget`"):
        coprover.prove(file, budjet=1)


def test_an_exception_stops_the_run_so_that_it_spends_no_more(file):
    with ScriptedServer([say("Hm.").held(Gate())]) as server, pytest.raises(ZeroDivisionError):
        coprover.prove(file, on_event=lambda _: 1 / 0, model="compatible:x", base_url=server.url(), tools="file")
    assert Engine(find_run(file.parent / ".coprover", "last")).finish().ended.outcome == "stopped"


async def test_an_interrupted_start_raises_the_interrupt_even_under_an_event_loop(file):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        launch.start(Plan(file=file, settings=Settings()), progress=interrupt)
