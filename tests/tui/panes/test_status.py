from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.tui.model.link import Link
from coprover.tui.panes.status import run_banner
from tests.tui import recorded


def test_the_banner_of_a_pause_keeps_all_of_its_advice(tmp_path):
    recorder, detail = recorded.Recorder(tmp_path), "It refused. Give a hint or fork the run with another model."
    recorder.record(events.Paused, reason="provider", detail=detail)
    link = Link(recorder.run)
    link.take(protocol.Connected(engine=True))
    assert run_banner(link).text == detail
