"""What a batch makes of the attempts that it finds, and what may change when it is resumed."""

import pytest

from coprover.agent.journal import events
from coprover.agent.run.folder import RunFolder
from coprover.agent.scheduling.folder import Batch, default_folder
from coprover.agent.scheduling.tally import Tallier
from coprover.lean.errors import BadInput
from tests.agent.scheduling.made import SETTINGS, ended, lost, made_batch, proved, reply, won, write_journal

LEAN_FAILS = [events.EngineStarted(sandbox=""), events.CheckFailed(version=0, reason="Timed out."), *ended("error")]


def tally_of(tmp_path, happened, run=SETTINGS, batch=SETTINGS):
    write_journal(RunFolder(tmp_path), happened, run)
    return Tallier(batch).read(RunFolder(tmp_path))


@pytest.mark.parametrize(
    ("happened", "state"),
    [
        (reply(1), "interrupted"),
        (ended("error", "The key is wrong.") * 3, "error"),
        (LEAN_FAILS * 2, "error"),
        (LEAN_FAILS * 3, "unsolved"),
        (LEAN_FAILS * 2 + reply(1) + LEAN_FAILS, "error"),
    ],
)
def test_only_a_lean_failure_that_recurs_three_times_is_final(tmp_path, happened, state):
    assert tally_of(tmp_path, happened).state == state


@pytest.mark.parametrize(("budget", "state"), [(1, "unsolved"), (1.2, "unsolved"), (2, "waiting")])
def test_an_attempt_at_its_limit_goes_on_if_the_batch_allows_more(tmp_path, budget, state):
    own = SETTINGS.changed({"budget": 1})
    assert tally_of(tmp_path, lost(1.5), own, own).state == "unsolved"
    assert Tallier(own.changed({"budget": budget})).read(RunFolder(tmp_path)).state == state


@pytest.mark.parametrize(
    ("deed", "helped"),
    [
        (events.Paused(reason="person"), False),
        (events.SettingsChanged(changes={"check_timeout": 5, "budget": 3}), False),
        (events.HintChanged(id=1, text="omega"), True),
        (events.Submitted(by="person"), True),
        (events.SettingsChanged(changes={"effort": "high"}), True),
        (events.SettingsChanged(changes={"budget": 21}), True),
    ],
)
def test_whatever_could_change_the_result_is_help(tmp_path, deed, helped):
    assert tally_of(tmp_path, [deed, *proved()]).helped == helped


def test_a_kept_tally_is_not_used_once_the_journal_has_grown(tmp_path):
    assert tally_of(tmp_path, reply(1) + ended("stopped")).cost_usd == 1
    assert tally_of(tmp_path, reply(1) + ended("stopped") + won(2)).cost_usd == 3


def test_a_damaged_journal_is_one_attempts_error(tmp_path):
    batch = made_batch(tmp_path / "b", {"a": [won(1)], "b": [won(1)]})
    with batch.slots()[0].run.journal.open("ab") as journal:
        journal.write(b"?\n")
    assert [tally.state for tally in batch.tallies(batch.slots())] == ["error", "proved"]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"settings": SETTINGS.changed({"turns": 9})}, "`turns` = 50, not 9"),
        ({"settings": SETTINGS.changed({"budget": 5})}, "`budget` = 20"),
        ({"settings": SETTINGS.changed({"iterations": 5})}, "`iterations` = no limit"),
        ({"answers": "filled"}, "`answers` = hidden"),
        ({"attempts": 1}, "`attempts` = 2"),
    ],
)
def test_another_experiment_is_not_mixed_into_a_batch(tmp_path, changes, complaint):
    batch = made_batch(tmp_path / "b", {"a": [lost(1), None]})
    with pytest.raises(BadInput, match=complaint):
        Batch.planned(batch.path, batch.manifest.model_copy(update=changes))


def test_a_batch_grows_and_keeps_its_runs_and_the_texts_that_they_began_with(tmp_path):
    batch = made_batch(tmp_path / "b", {"begun": [lost(1)], "fresh": [None], "applied": [won(1)]})
    begun, fresh, _ = (problem.model_copy(update={"text": "new"}) for problem in batch.manifest.problems)
    added = fresh.model_copy(update={"file": tmp_path / "Added.lean"})
    wanted = {"problems": (added, begun, fresh), "attempts": 2, "salt": "other"}
    grown = Batch.planned(batch.path, batch.manifest.model_copy(update=wanted))
    assert [problem.text == "new" for problem in grown.manifest.problems] == [False, True, False, True]
    states = [tally.state for tally in grown.tallies(grown.slots())]
    assert states == ["unsolved", *["waiting"] * 3, "proved", *["waiting"] * 3]
    assert len({slot.run for slot in grown.slots()}) == 8


def test_the_default_folder_follows_the_experiment_and_not_its_budget(tmp_path):
    def folder(**changes):
        return default_folder(tmp_path, ["a"], SETTINGS.changed(changes), "hidden")

    assert folder() == folder(budget=50, base_url="http://127.0.0.1:1/v1", keymap="vim")
    assert len({folder(), folder(iterations=1), folder(tools="file"), folder(model="tactics")}) == 4


def test_one_command_drives_a_batch_and_a_full_folder_is_left_alone(tmp_path):
    batch = made_batch(tmp_path / "b", {"a": [None]})
    with batch.held(tmp_path), pytest.raises(BadInput, match="running already"), batch.held(tmp_path):
        pass
    with pytest.raises(BadInput, match="is not a batch"):
        Batch.planned(tmp_path, batch.manifest)
