"""What each command from the person does. Each takes effect at once, but for a loan, which waits for Lean's parser."""

from typing import Any

from coprover.agent.engine.driver import Driver
from coprover.agent.engine.saves import Copies, continue_if_stuck, save, with_restated
from coprover.agent.journal import events
from coprover.agent.loops.registry import Registry
from coprover.agent.run import protocol
from coprover.agent.run.halt import limit_reached
from coprover.agent.run.takeover import with_takeover
from coprover.agent.settings.checks import check_changes, check_models
from coprover.agent.workspace.session import scratch_seconds
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.errors import BadInput
from coprover.lean.validator.records import ASSUME_OPEN


class Commands:
    def __init__(self, bench: Workbench, driver: Driver, copies: Copies, registry: Registry) -> None:
        self._bench = bench
        self._driver = driver
        self._copies = copies
        self._registry = registry
        self._run = bench.run
        self._state = bench.state

    async def carry_out(self, command: protocol.Request[Any], sender: object) -> object:
        state, record = self._state, self._run.record
        if state.ended or state.accepted_text is not None:
            raise BadInput(f"Run {self._run.folder.id} has ended.")
        match command:
            case protocol.Pause() | protocol.Interrupt():
                if not state.paused or state.steering.judge_while_paused or state.paused.reason == "stuck":
                    record(events.Paused(reason="person"))
                if isinstance(command, protocol.Interrupt):
                    self._driver.interrupt()
            case protocol.Continue():
                self._continue(command.step)
            case protocol.Stop():
                self._driver.stop(command.why)
            case protocol.Submit():
                if state.paused and state.paused.reason == "tool":
                    # The call that was waiting for permission is dropped.
                    record(events.Paused(reason="person"))
                record(events.SubmitRequested())
                if self._run.activity.kind.yields_to_submission:
                    self._driver.drop_move()
            case protocol.GiveHint():
                return self._give_hint(command)
            case protocol.ChangeHint():
                if command.id not in state.hints.standing:
                    raise BadInput(f"There is no hint {command.id}.")
                self._set_hint(command.id, command.text)
            case protocol.Save():
                before = state.file.text
                return await with_restated(self._bench, save(self._bench, command.base, command.text), before)
            case protocol.Hold():
                (self._run.holders.add if command.on else self._run.holders.discard)(sender)
                self._run.wake()
            case protocol.Lend():
                return await self._copies.lend(command.allowed)
            case protocol.CodeInCopy():
                return (await self._copies.text()).code
            case protocol.HandBack():
                return await self._copies.hand_back(command.copy_path)
            case protocol.EditReflection():
                record(events.Reflected(text=_bounded(command.text, "reflection", 10), author="person"))
            case protocol.ChangeSettings():
                self._change_settings(command.changes)
            case protocol.SetBreakpoints():
                record(events.BreakpointsSet(breakpoints=command.breakpoints))
            case protocol.RefuseCall():
                self._refuse(command.reason)
            case protocol.OutsideCall():
                self._run.outside_calls.append(command.call)
                self._run.wake()
        return None

    def _continue(self, step: bool) -> None:
        if self._state.paused or step:
            self._run.record(events.Continued(step=step))
        if self._bench.file.check_failed:
            self._bench.file.retry()

    def _give_hint(self, hint: protocol.GiveHint) -> int:
        if len(self._state.hints.standing) >= protocol.MAX_HINTS:
            raise BadInput(f"There are {protocol.MAX_HINTS} hints already, which is the limit. Withdraw one first.")
        number = len(self._state.hints.by_number) + 1
        self._set_hint(number, hint.text)
        if hint.now and self._state.stage == "proving" and self._run.activity.kind.awaits_reply:
            self._driver.drop_move()
        return number

    def _set_hint(self, number: int, text: str | None) -> None:
        if text is not None and not text.strip():
            raise BadInput("The hint is empty.")
        self._run.record(events.HintChanged(id=number, text=text and _bounded(text, "hint")))
        continue_if_stuck(self._bench)

    def _change_settings(self, changes: dict[str, Any]) -> None:
        state, session = self._state, self._bench.session
        settings = self._registry.pinned(state.settings.changed(with_takeover(state, changes)), state.settings)
        # Unlike a name, this cannot be refused.
        only_opens = set(settings.assume) == {*state.settings.assume, ASSUME_OPEN}
        check_changes(changes.keys() - ({"assume"} if only_opens else set()), is_running=True)
        check_models(settings)
        reason = state.paused.reason if state.paused else None
        # A run that its model cannot take further has no next iteration to wait for.
        self._run.record(state.change_to(settings, changes, at_once=reason in ("provider", "stuck")))
        session.checker.seconds, session.scratch.checker.seconds = settings.check_timeout, scratch_seconds(settings)
        if reason == "limit" and not limit_reached(state):
            self._run.record(events.Continued())

    def _refuse(self, reason: str) -> None:
        if not (self._state.paused and self._state.paused.reason == "tool" and self._state.dialogue.pending_calls):
            raise BadInput("No call is waiting for permission.")
        text = f"The person refused this call. {_bounded(reason, 'reason')}".strip()
        self._run.record(events.Continued())
        self._run.decline_call(text, refused=True)


def _bounded(text: str, noun: str, scale: int = 1) -> str:
    if len(text) > (limit := scale * protocol.MAX_HINT_CHARACTERS):
        raise BadInput(f"The {noun} has {len(text):,} characters, and the limit is {limit:,}.")
    return text
