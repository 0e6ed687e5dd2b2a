"""Each part of a run's state, folded from the events that concern it."""

from pathlib import Path

from coprover.agent.journal import events as e
from coprover.agent.journal.folds.bill import Bill
from coprover.agent.journal.folds.cycle import Cycle
from coprover.agent.journal.folds.dialogue import Dialogue
from coprover.agent.journal.folds.hints import Hints
from coprover.agent.journal.folds.repeats import Repeats
from coprover.agent.journal.folds.steering import Steered
from coprover.agent.journal.folds.told import Told, ToldCheck
from coprover.agent.journal.folds.working_text import WorkingText
from coprover.agent.models.conversation import Charge, Reply, Text, ToolCall, ToolResult
from coprover.lean.patch.authorship import Authorship
from coprover.lean.server.check import Check
from coprover.lean.text.splices import Splice, apply
from coprover.lean.validator.records import Verdict

CALL = ToolCall(id="1", name="view_working_file", arguments="{}")
FINISHED = e.ToolFinished(result=ToolResult(call_id="1", name=CALL.name, text="Seen."), seconds=0)
OPENED, STARTED = e.IterationStarted(number=1), e.EngineStarted(sandbox="none")


def replied(*calls, usd=0, **more):
    return e.Replied(reply=Reply(calls=calls), charge=Charge(model="m", usd=usd), seconds=0, **more)


def judged(outcome="rejected", digest="same", **more):
    return e.Judged(version=0, digest=digest, verdict=Verdict(outcome=outcome, reason=""), **more)


def edited(version, author, *splice):
    return e.Edited(version=version, author=author, splices=(Splice(*splice),))


def after(fold, events, *more):
    for event in events:
        fold.apply(event, *more)
    return fold


def working(text):
    return WorkingText(text=text, authorship=Authorship(own=text))


def test_the_bill_counts_failed_calls_and_no_time_without_an_engine_and_a_fork_begins_anew():
    failed = e.CallFailed(role="reflection", reason="", charge=Charge(model="m", usd=2), at=5)
    events = [replied(usd=1, at=3), failed, e.Slept(seconds=60, at=66), e.EngineStarted(sandbox="none", at=500)]
    bill = after(Bill(), events, True)
    assert {role: spent.usd for role, spent in bill.spending.items()} == {"prover": 1, "reflection": 2}
    assert (bill.active_seconds, bill.active_by(502, True), bill.active_by(502, False)) == (6, 8, 6)
    assert after(bill, [e.Forked(parent="p", at=600)], True) == Bill(last_event_at=600)


def test_the_cycle_goes_round_and_neither_a_last_look_nor_the_persons_notes_move_it():
    cycle, person = Cycle(), e.Reflected(text="Mine.", author="person")
    events = [OPENED, judged(last_look=True), e.Submitted(by="model"), judged(), person, e.Reflected(text="Notes.")]
    stages = [after(cycle, [event], "text").stage for event in events]
    assert stages == ["proving", "proving", "judging", "reflecting", "reflecting", "opening"]
    assert (cycle.reflection, cycle.accepted_text) == ("Notes.", None)
    assert after(cycle, [judged("proved", text="patched")], "text").accepted_text == "patched"


def test_the_dialogue_counts_a_repeated_call_until_the_file_changes():
    dialogue = after(Dialogue(), [OPENED, replied(CALL, CALL, CALL), FINISHED, FINISHED])
    assert (dialogue.turn, dialogue.pending_calls, dialogue.times_made(CALL)) == (1, [CALL], 2)
    after(dialogue, [edited(1, "agent", 0, 0, "x")])
    assert (dialogue.times_made(CALL), dialogue.call_has_edited) == (0, True)
    assert after(dialogue, [FINISHED, replied(), replied()]).silent_replies == 2
    assert after(dialogue, [OPENED]) == Dialogue()


def test_a_hint_is_told_again_when_it_changes_and_in_each_conversation():
    def said(number):
        return e.Said(message=Text(text=""), about="hint", hint=number)

    hints = after(Hints(), [e.HintChanged(id=1, text="a"), e.HintChanged(id=2, text="b"), said(1), said(2)])
    assert hints.untold == {}
    assert list(after(hints, [e.HintChanged(id=2, text=None)]).untold) == [2]
    assert (list(after(hints, [OPENED]).untold), hints.standing) == ([1], {1: "a"})


def test_repeats_are_free_unaided_iterations_that_end_as_an_earlier_one():
    repeats = after(
        Repeats(), [judged(), judged(digest="other"), replied(), judged(), judged(last_look=True), judged()]
    )
    assert repeats.in_a_row == 2
    for event in (replied(usd=1), e.HintChanged(id=1, text="a"), judged(digest="new")):
        assert after(repeats.model_copy(), [event]).in_a_row == 0


def test_a_step_allows_one_reply_and_a_new_engine_is_neither_paused_nor_ended():
    steered = after(Steered(), [e.Paused(reason="person"), e.Continued(step=True)], False)
    assert (steered.paused, steered.step_replies) == (None, 1)
    assert (after(steered, [replied()], False).step_replies, steered.helped) == (0, False)
    loans = [
        e.Lent(copy_path=Path("a/F.lean")),
        e.Lent(copy_path=Path("b/F.lean")),
        e.Lent(copy_path=None, returned="a"),
    ]
    after(
        steered, [*loans, e.HintChanged(id=1, text="a"), e.Paused(reason="person"), e.Ended(outcome="stopped")], False
    )
    after(steered, [STARTED], False)
    assert (steered.paused, steered.ended, steered.loans, steered.helped) == (None, None, [Path("b/F.lean")], True)


def test_the_agents_undo_keeps_clear_of_the_persons_edits():
    file = after(working("a\nb\nc\n"), [edited(1, "agent", 4, 5, "agent"), edited(2, "person", 0, 1, "person")])
    assert (apply(file.text, file.undo[-1].splices), file.answered) == ("person\nb\nc\n", False)
    assert after(file, [edited(3, "person", 10, 12, "!")]).undo == []
    after(file, [e.Checked(version=3, check=Check()), e.CheckRestarted(keeps_answer=True)])
    assert (file.answered, file.settled, file.good_version) == (True, False, 3)


def test_a_report_is_told_only_once_its_message_is_recorded():
    file, told = working("a\n"), Told(last=ToldCheck(check=Check()))

    def go_on(*events):
        for event in events:
            before = file.text
            file.apply(event)
            told.apply(event, before, file)

    go_on(edited(1, "person", 0, 1, "b"), edited(2, "person", 0, 1, "c"), e.Reported(), STARTED, FINISHED)
    assert (told.last.version, told.text, told.edits) == (0, "a\n", [("a\n", "c\n")])
    go_on(e.Reported(), e.Said(message=Text(text=""), about="changes"))
    assert (told.last.version, told.text, told.edits) == (2, None, [])
