"""Runs of release 0.1.0 open whole."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest
from pydantic_core import to_jsonable_python

from coprover.agent.client.apply import apply, prepare
from coprover.agent.client.fork import fork
from coprover.agent.journal import events, stored_settings
from coprover.agent.journal.history import offset_before
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder, list_runs
from coprover.agent.scheduling.folder import Batch
from coprover.agent.settings.settings import Settings
from coprover.tui.model.drafts import open_draft
from tests.in_process import engines_here
from tests.runs import DOUBLE, PATIENCE_SECONDS, Engine, coprover, edit, submit
from tests.scripted import ScriptedServer, call, say
from tests.stored import EXPECTED, stored_project, stored_run


@pytest.fixture
def project(tmp_path):
    return stored_project(tmp_path / "project")


FORMAT_1 = {
    *("run_started", "engine_started", "forked", "settings_changed", "edited", "checked", "check_failed"),
    *("check_restarted", "iteration_started", "said", "replied", "call_failed", "tool_finished", "submit_requested"),
    *("submitted", "judged", "reflected", "reviewed", "surveyed", "hint_changed", "breakpoints_set", "lent"),
    *("flagged", "paused", "continued", "ended"),
}


def test_between_them_they_hold_every_event_of_their_format(project):
    assert {event.type for name in EXPECTED for event in Engine(stored_run(project, name)).events()} == FORMAT_1


def part_of(expected, found):
    """`found` without the fields that have been added since."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: part_of(value, found[name]) for name, value in expected.items()}
    if isinstance(expected, list) and isinstance(found, list):
        return [part_of(*pair) for pair in zip(expected, found, strict=True)]
    return found


@pytest.mark.parametrize("name", EXPECTED)
def test_a_run_has_the_same_file_conversation_cost_and_outcome(project, name):
    state = stored_run(project, name).load()
    found = {
        "text": state.file.text,
        "accepted_text": state.accepted_text,
        "conversation": state.dialogue.preamble and state.conversation(),
        "cost_usd": state.cost_usd,
        "active_seconds": state.bill.active_seconds,
        "outcome": state.ended and state.ended.outcome,
        "hints": state.hints.standing,
        "offsets": [*(chapter.offset for chapter in state.chapters), state.offset],
    }
    expected = {key: EXPECTED[name][key] for key in found}
    assert part_of(expected, to_jsonable_python(found)) == expected
    assert state.start.file == project / EXPECTED[name]["file"] == Path(stored_run(project, name).summary().file)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_run_has_the_same_settings_whatever_a_change_means_today(project, name, monkeypatch):
    """Where this fails after a setting is renamed or removed, the setting belongs in `RENAMED`."""
    monkeypatch.delattr(Settings, "changed")
    found = stored_settings.values_of(stored_run(project, name).load().settings)
    for setting, value in EXPECTED[name]["settings"].items():
        if present := stored_settings.RENAMED.get(setting, setting):
            moved = value.replace("/home/someone/project", str(project)) if isinstance(value, str) else value
            assert found[present] == moved, setting


def test_a_setting_that_is_renamed_removed_or_narrowed_strands_no_run_and_no_batch(project, monkeypatch):
    run, batch = stored_run(project, "paused"), stored_run(project, "batch_proved").path.parent
    for record in (run.journal, batch / "batch.json"):
        old = record.read_text().replace('"budget"', '"allowance"').replace('"theme"', '"palette"')
        record.write_text(old.replace('"sandbox":"auto"', '"sandbox":"chroot"'))
    monkeypatch.setitem(stored_settings.RENAMED, "allowance", "budget")
    monkeypatch.setitem(stored_settings.BEFORE_IT_EXISTED, "theme", "nord")
    for settings, budget in ((run.load().settings, 7), (Batch.load(batch).manifest.settings, 2)):
        assert (settings.budget, settings.sandbox, settings.theme) == (budget, "auto", "nord")


def test_they_are_listed_in_their_order_and_a_draft_is_kept(project):
    assert list_runs(project / ".coprover") == [stored_run(project, name) for name in EXPECTED]
    assert open_draft(stored_run(project, "paused"), "").text.endswith("-- not saved\n")


def assert_release_stops_after(journal, old):
    """Release 0.1.0 refuses an event that it does not know."""
    assert journal.read_bytes().startswith(old)
    assert json.loads(journal.read_bytes()[len(old) :].splitlines()[0])["type"] not in FORMAT_1


@pytest.mark.parametrize("name", ["killed", "crashed", "paused", "forked"])
@pytest.mark.long
def test_an_unfinished_run_goes_on_with_its_conversation(project, name):
    run, expected = Engine(stored_run(project, name), engines_here), EXPECTED[name]
    old = run.run.journal.read_bytes()[: expected["offsets"][-1]]
    with ScriptedServer(lambda request: edit("sorry", "omega") + submit() if request.tools else say("Hm.")) as server:
        run.resume(base_url=server.url(), price="1,2", turns=9, paused=True)
        try:
            for command in (protocol.HandBack(), protocol.SetBreakpoints(breakpoints={}), protocol.Continue()):
                run.send(command)
            state = run.finish()
        finally:
            run.kill()
    assert (state.ended.outcome, state.format) == ("proved", events.FORMAT)
    assert state.cost_usd > expected["cost_usd"]
    assert expected["conversation"]["messages"][0]["text"] in server.requests[-1].text
    assert state.bill.active_seconds < expected["active_seconds"] + PATIENCE_SECONDS
    assert_release_stops_after(run.run.journal, old)
    if name == "killed":
        asyncio.run(apply(run.run, asyncio.run(prepare(run.run))))
        assert (project / expected["file"]).read_text() == DOUBLE.replace("sorry", "skip\n  omega")


def test_a_fork_of_an_old_run_is_of_todays_format_and_follows_the_project(project):
    parent = stored_run(project, "finished")
    offset = offset_before(parent.journal, parent.load(), 2)
    branch = fork(parent, offset, {"turns": 3})
    assert_release_stops_after(branch.journal, parent.journal.read_bytes()[:offset])
    copy = shutil.copytree(project, project.with_name("copy"))
    twig = fork(RunFolder(copy / ".coprover" / branch.id), 1)
    for run, folder in ((branch, project), (twig, copy), (fork(twig, 1), copy)):
        state = run.load()
        assert (state.format, state.settings.turns, state.start.file) == (events.FORMAT, 3, folder / "Finished.lean")


@pytest.mark.parametrize(
    ("name", "proof"), [("finished", "exact helper n"), ("restated", "omega"), ("batch_proved", "omega")]
)
@pytest.mark.apart
def test_an_accepted_run_is_applied(project, name, proof):
    done = coprover("apply", stored_run(project, name).id, cwd=project)
    assert done.returncode == 0, done.stderr
    assert (project / EXPECTED[name]["file"]).read_text().endswith(DOUBLE.replace("sorry", proof))


@pytest.mark.apart
@pytest.mark.long
def test_the_same_command_resumes_the_batch(project, monkeypatch):
    monkeypatch.delenv("COPROVER_ASSIST")
    flags = ["--model", "compatible:scripted", "--tools", "file", "--price", "1,2", "--strategy", "refine", "--json"]
    code = DOUBLE.replace("double_ge", "hard").replace("sorry", "omega")
    with ScriptedServer(lambda request: call("propose_proof", code=code) if request.tools else say("Hm.")) as server:
        done = coprover(
            *("batch", "problems", *flags, "--budget", 3, "--base-url", server.url()),
            cwd=project,
            environment={"COPROVER_INDEX_MODULES": ""},
        )
    totals = json.loads(done.stdout.splitlines()[-1])
    assert (totals["batch"], totals["states"]) == (str(stored_run(project, "batch_proved").path.parent), {"proved": 2})
    assert sum(bool(request.tools) for request in server.requests) == 1
