"""A journal that is the same on any machine and day, for screens that need no engine."""

import json

from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.models.conversation import Charge, Reply, Text, ToolCall, ToolResult, Usage
from coprover.agent.run.folder import RunFolder
from coprover.agent.settings.settings import Settings
from coprover.lean.server.check import Check, Diagnostic, OpenGoal
from coprover.lean.text import splices
from coprover.lean.text.positions import position_at
from coprover.lean.validator.records import Challenge, Target, Task, Verdict
from coprover.tui.model.digest import note_look

START = 1_750_000_000
NOW = START + 3600
CHALLENGE = """\
def total : Nat → Nat
  | 0 => 0
  | n + 1 => total n + (n + 1)

/-- Gauss's sum. -/
theorem gauss (n : Nat) : 2 * total n = n * (n + 1) := by
  sorry
"""
GOAL = "n : Nat\n⊢ 2 * total n = n * (n + 1)"
STEP = "case succ\nn : Nat\nih : 2 * total n = n * (n + 1)\n⊢ 2 * total (n + 1) = (n + 1) * (n + 1 + 1)"
INDUCTION = "induction n with\n  | zero => rfl\n  | succ n ih => sorry"
FIRST_NOTES = "## Tried\n- `omega` fails: the goal is not linear.\n## Next\n- Induction on `n`."
SECOND_NOTES = "## Tried\n- `omega` fails: the goal is not linear.\n## Next\n- Unfold `total`, then use `ih`."


def found(kind, text, word, message, **more):
    start = text.rindex(word)
    return kind(start=position_at(text, start), end=position_at(text, start + len(word)), text=message, **more)


class Recorder:
    def __init__(self, folder, text=CHALLENGE, goal=GOAL, file="Gauss.lean", target="gauss", offered=(), **settings):
        self._offered = offered
        (folder / file).write_text(text, encoding="utf-8")
        self.run = RunFolder(folder / ".coprover" / "5eed0001")
        self.run.path.mkdir(parents=True)
        start = events.RunStarted(
            at=START,
            file=folder / file,
            challenge=Challenge(
                text=text,
                task=Task(),
                targets=[Target(name=target, kind="proof", first_line=5, last_line=7, statement=goal)],
            ),
            first_check=Check(goals=[found(OpenGoal, text, "sorry", goal)]),
            settings=Settings(**{"model": "compatible:scripted", "base_url": "http://127.0.0.1:9/v1"} | settings),
            lean_version="4.33.0",
        )
        self.run.journal.write_bytes(events.encode(start))
        self.state = RunState.begin(start, len(events.encode(start)))

    def record(self, kind, **fields):
        event = kind(at=self.state.bill.last_event_at + 7, **fields)
        with self.run.journal.open("ab") as journal:
            self.state.apply(event, journal.write(events.encode(event)))

    def charge(self, cached):
        usage = Usage(uncached=400, cache_read=cached, output=250, reasoning=120)
        return Charge(model=self.state.active.model, usage=usage, usd=0.03, rates={"uncached": 3, "output": 15})

    def iteration(self):
        challenge = self.state.start.challenge.text
        preamble = events.Preamble(system="Prove the theorem.", tools=self._offered, challenge=challenge)
        progress = self.state.cycle.reflection
        self.record(events.IterationStarted, number=self.state.iteration + 1, preamble=preamble, progress=progress)

    def reply(self, name, thinking="", **arguments):
        call = ToolCall(id=f"call_{self.state.turn}", name=name, arguments=json.dumps(arguments))
        reply, charge = Reply(thinking=thinking, calls=[call]), self.charge(2000 * self.state.turn)
        self.record(events.Replied, reply=reply, charge=charge, seconds=4.2, context_tokens=200_000)

    def answer(self, text):
        call = self.state.dialogue.pending_calls[0]
        self.record(events.ToolFinished, result=ToolResult(call_id=call.id, name=call.name, text=text), seconds=0.3)

    def edit(self, old, new, thinking="", goal=None, error=None):
        self.reply("edit_working_file", thinking, old_string=old, new_string=new)
        start, version = self.state.file.text.rindex(old), self.state.file.version + 1
        edit = [splices.Splice(start, start + len(old), new)]
        self.record(events.Edited, version=version, author="agent", splices=edit)
        text = self.state.file.text
        check = Check(
            goals=[found(OpenGoal, text, "sorry", goal)] if goal else [],
            diagnostics=[found(Diagnostic, text, new, error, severity="error")] if error else [],
        )
        self.record(events.Checked, version=version, check=check)
        self.answer(error or goal or "No errors.")

    def judge(self, outcome, reason, **more):
        self.record(events.Submitted, by="model")
        verdict = Verdict(outcome=outcome, reason=reason, seconds=0.8, **more)
        self.record(events.Judged, version=self.state.file.version, digest="", verdict=verdict)

    def reflect(self, notes, proved=0):
        self.judge("rejected", "The proof is not finished.")
        self.record(events.Surveyed, proved=proved, facts="")
        self.record(events.Reflected, text=notes, charge=self.charge(0), seconds=6)

    def hint(self, text, heard=True):
        number = len(self.state.hints.by_number) + 1
        self.record(events.HintChanged, id=number, text=text)
        if heard:
            self.record(events.Said, message=Text(source="person", text=text), about="hint", hint=number)

    def look(self):
        """Leaves no digest to show."""
        note_look(self.run, self.state)
        return self


def under_way(folder, **settings):
    """In its third iteration, with one error."""
    run = Recorder(folder, **settings)
    run.iteration()
    run.reply("lean_goal", "First the goal.", line=7, column=3)
    run.answer(GOAL)
    run.edit("sorry", "omega", "It may be linear.", error="omega could not prove the goal")
    run.reflect(FIRST_NOTES)
    run.iteration()
    run.edit("omega", INDUCTION, "Induction, as the notes say.", goal=STEP)
    run.reply("lean_leanexplore", query="product of a sum")
    run.answer("Nat.mul_add (n m k : Nat) : n * (m + k) = n * m + n * k")
    run.reflect(SECOND_NOTES, proved=1)
    run.iteration()
    run.hint("Try `grind`, with the definition.")
    run.edit("sorry", "rw [total]", "Unfold it first.", error=f"unsolved goals\n{STEP}")
    return run


def stopped(folder):
    run = under_way(folder)
    run.record(events.Ended, outcome="stopped", detail="The person stopped the run.")
    return run


def proved(folder, **verdict):
    run = under_way(folder)
    run.edit("rw [total]", "grind [total]")
    run.judge("proved", "Proved `gauss`.", axioms=("propext", "Quot.sound"), **verdict)
    run.record(events.Ended, outcome="proved", detail="Proved `gauss`.")
    return run
