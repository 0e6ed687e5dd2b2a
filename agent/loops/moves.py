"""The moves that a loop is made of. Each ends in an event, so a run can be cut off and resumed between any two."""

import time

from coprover.agent.journal import events
from coprover.agent.loops import messages, reflection
from coprover.agent.loops.model_calls import Models
from coprover.agent.loops.setbacks import Setbacks
from coprover.agent.loops.verdicts import Verdicts
from coprover.agent.models.base import ContextFull, RequestFailed
from coprover.agent.models.conversation import Conversation, Text
from coprover.agent.prompts.system import PromptRole, system_prompt
from coprover.agent.run.halt import Halt, enforce_limits
from coprover.agent.run.protocol import Activity, Doing
from coprover.agent.tools.server import describe_outline, survey
from coprover.agent.tools.toolbox import Toolbox
from coprover.agent.workspace.completion import looks_finished
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.process.process import LeanFailure
from coprover.lean.text.scanner import PROOF_KINDS

FULL_CONTEXT = 0.9
FACTS_CHARACTERS = 6_000
CHARACTERS_A_TOKEN = 2.5
"""Lean's symbols make for short tokens."""


class Moves:
    def __init__(self, bench: Workbench, models: Models, toolbox: Toolbox) -> None:
        self.bench = bench
        self.run = bench.run
        self.state = bench.state
        self.models = models
        self.toolbox = toolbox
        self._setbacks = Setbacks(bench.run)
        self._verdicts = Verdicts(bench)

    async def open_iteration(self) -> None:
        enforce_limits(self.state)
        self.run.announce(Activity(kind=Doing.CHECKING))
        version = self.state.file.version
        preamble, progress = messages.preamble(self.bench, self.toolbox), await messages.progress(self.bench)
        if version == self.state.file.version:
            new = None if preamble == self.state.dialogue.preamble else preamble
            self.run.record(events.IterationStarted(number=self.state.iteration + 1, preamble=new, progress=progress))

    async def context_is_full(self) -> bool:
        window, last = (await self.models.get("prover")).context_tokens, self.state.dialogue.last_reply
        nearly = window is not None and self.state.dialogue.context_used > FULL_CONTEXT * window
        return nearly or (last is not None and last.stop == "context_full")

    async def ask_prover(self) -> None:
        # Opening a model can take seconds, in which the person may pause or hint.
        window = (await self.models.get("prover")).context_tokens
        if self._must_wait() or await self._tell_news():
            return
        try:
            reply, charge, seconds = await self.models.ask("prover", self.state.conversation())
        except ContextFull as full:
            if self.state.turn == 0:
                raise Halt("provider", f"Even the opening message is too long for the model. {full}") from None
            self.submit("full context")
            return
        except RequestFailed as failure:
            self._setbacks.of_prover(failure)
            self.submit("server failure")
            return
        self.run.record(events.Replied(reply=reply, charge=charge, seconds=seconds, context_tokens=window))
        self._setbacks.look_for_unread_call(reply)
        if reply.stop == "exhausted":
            raise Halt("stuck", reply.text)

    async def run_tool(self) -> None:
        state, call, started = self.state, self.state.dialogue.pending_calls[0], time.monotonic()
        has_begun = state.dialogue.call_has_edited or state.dialogue.call_has_submitted
        if call.name in state.steering.breakpoints.before_tools and not (state.steering.call_allowed or has_begun):
            self.run.record(events.Paused(reason="tool", detail=f"The model is about to call {call.name}."))
            return
        writes = self.toolbox.writes(call)
        if writes and not (has_begun or await self.may_edit()):
            return
        self.run.announce(Activity(kind=Doing.TOOL, detail=call.name))
        self.bench.submission = None
        async with self.bench.steady:
            result = await self.toolbox.call(self.bench, call, self.toolbox.offered(state.active))
        edited = state.dialogue.call_has_edited
        notes = [result.text, "" if edited else await self.bench.news()]
        if writes and self.bench.submission is None:
            if (verdict := await self._judge_if_finished()) is None:
                return
            notes.append(verdict)
        if (repeated := state.dialogue.times_made(call)) and "nudges" in state.active.assist:
            notes.append(f"You have now made this same call {repeated + 1} times on the same file. Try something else.")
        if len(state.dialogue.pending_calls) == 1 and self.bench.submission is None:
            notes.append(messages.countdown(state))
        result = result.model_copy(update={"text": "\n\n".join(filter(None, notes))})
        if (submission := self.bench.submission) and not state.dialogue.call_has_submitted:
            self.run.record(events.Submitted(by="model", reason=submission.reason, fault=submission.fault))
        self.run.record(
            events.ToolFinished(result=result, seconds=round(time.monotonic() - started, 3), repeated=repeated)
        )
        if repeated == 2:
            self.run.record(events.Flagged(text=f"The model keeps repeating the same call of {call.name}."))
        if state.steering.breakpoints.on_error and (result.failed or (edited and state.file.check.errors)):
            self.run.record(events.Paused(reason="breakpoint", detail=f"{call.name} ended in an error."))

    async def _judge_if_finished(self) -> str | None:
        """The verdict as the model is told it, if there is cause for one. None if the call is to be made again."""
        state, file, challenge = self.state, self.state.file, self.state.start.challenge
        if (
            "autosubmit" not in state.active.assist
            or "submit_working_file" in state.steering.breakpoints.before_tools
            or any(map(self.toolbox.writes, state.dialogue.pending_calls[1:]))
            or file.text == challenge.text
        ):
            return ""
        if not looks_finished(challenge, file.text, await self.bench.file.answered()) or file.failure:
            return ""
        if not looks_finished(challenge, file.text, await self.bench.file.settled()) or file.failure:
            return await self.bench.correction()
        if await self.may_edit() and (judged := await self.judge(last_look=True)):
            return messages.verdict_on_edit(judged)
        return None if state.dialogue.call_has_edited else ""

    async def may_edit(self) -> bool:
        """Whether the model may edit now. If the person is editing, it waits for them and is False."""
        if not self.run.held:
            return True
        self.run.announce(Activity(kind=Doing.HELD, detail="The agent's edit waits for yours."))
        await self.run.until(lambda: not self.run.held or self.state.paused)
        return False

    def submit(self, by: events.Submitter, reason: str = "") -> None:
        self.run.record(events.Submitted(by=by, reason=reason))

    async def judge(self, last_look: bool = False) -> events.Judged | None:
        """None if there is no verdict, because the imports were rebuilt meanwhile."""
        if self.state.dialogue.call_has_submitted:
            await self.run_tool()
        judged = await self._verdicts.give(last_look)
        if judged and not last_look and not judged.verdict.accepted:
            if judged.verdict.cause == "own text":
                raise Halt("lean", judged.verdict.reason)
            if self.state.steering.breakpoints.on_rejection:
                self.run.record(events.Paused(reason="breakpoint", detail="The submission was not accepted."))
        return judged

    async def reflect(self) -> None:
        enforce_limits(self.state)
        if self.state.active.reflection == "off":
            self.run.record(events.Reflected(text=self.state.cycle.reflection, author="harness"))
            return
        system = self._prompt("reflection")
        window = (await self.models.get("reflection")).context_tokens
        texts, failure = list(dict.fromkeys(reflection.inputs(self.state))), None
        while texts:
            text = texts.pop(0)
            if self._must_wait():
                return
            if window and len(text) > FULL_CONTEXT * window * CHARACTERS_A_TOKEN:
                continue
            try:
                reply, charge, seconds = await self.models.ask(
                    "reflection", Conversation(system, (), [Text(text=text)])
                )
            except ContextFull:
                continue
            except RequestFailed as failed:
                # Each failure takes time or money, so the next try is much shorter.
                failure, texts = failed, [t for t in texts if 2 * len(t) < len(text) or t is texts[-1]]
                continue
            notes = reply.text.strip() or self.state.cycle.reflection
            self.run.record(events.Reflected(text=notes, charge=charge, seconds=seconds))
            if self.state.steering.breakpoints.on_reflection:
                self.run.record(events.Paused(reason="breakpoint", detail="A new reflection is ready to be read."))
            return
        if failure is None:
            raise Halt("provider", "Even the shortest account of the iteration is too long for the reflection model.")
        self._setbacks.of_reflection(failure)
        self.run.record(events.Reflected(text=self.state.cycle.reflection, author="harness"))

    async def review(self) -> None:
        await self.models.get("reflection")
        if not self._must_wait():
            system = self._prompt("reviewer")
            conversation = Conversation(system, (), [Text(text=reflection.for_review(self.state))])
            try:
                reply, charge, seconds = await self.models.ask("reflection", conversation)
            except (ContextFull, RequestFailed):
                self.run.record(events.Reviewed(text=""))
            else:
                self.run.record(events.Reviewed(text=reply.text.strip(), charge=charge, seconds=seconds))

    async def survey(self) -> None:
        """Asks Lean which declarations are finished, so that no model has to be believed about it."""
        enforce_limits(self.state)
        self.run.announce(Activity(kind=Doing.TOOL, detail="lean_file_outline"))
        try:
            entries = await survey(self.bench)
        except LeanFailure:
            self.run.record(events.Surveyed(proved=0, facts=""))
            return
        proved = sum(entry.finished and entry.kind in PROOF_KINDS for entry in entries)
        self.run.record(events.Surveyed(proved=proved, facts=describe_outline(entries, FACTS_CHARACTERS)))

    def _prompt(self, role: PromptRole) -> str:
        settings = self.state.settings
        return system_prompt(settings, role, self.state.start.challenge, self.toolbox.offered(settings))

    def _must_wait(self) -> bool:
        """Whether something comes before the next model call."""
        points = self.state.steering.breakpoints
        if points.at_cost is not None and self.state.cost_usd >= points.at_cost:
            self.run.record(events.BreakpointsSet(breakpoints=points.model_copy(update={"at_cost": None})))
            self.run.record(events.Paused(reason="breakpoint", detail=f"The cost has reached ${points.at_cost:g}."))
        elif self.state.steering.step_replies == 0:
            self.run.record(events.Paused(reason="step"))
        return self.state.paused is not None or self.state.steering.submit_requested

    async def _tell_news(self) -> bool:
        """Adds to the conversation what has happened outside it. True if there was anything."""
        state, told = self.state, len(self.state.dialogue.messages)
        if state.told.text is not None or state.told.reverts or state.told.news:
            self.run.announce(Activity(kind=Doing.CHECKING))
            version, text = state.file.version, await messages.changes(self.bench)
            if version != state.file.version:
                return True
            self.run.record(events.Said(message=Text(text=text), about="changes"))
        elif state.dialogue.silent_replies and state.dialogue.messages[-1] is state.dialogue.last_reply:
            self.run.record(events.Said(message=Text(text=messages.nudge(state.active)), about="nudge"))
        for number, hint in state.hints.untold.items():
            message = Text(source="person", text=messages.hint_message(number, hint))
            self.run.record(events.Said(message=message, about="hint", hint=number))
        return len(state.dialogue.messages) > told
