"""A prover without a language model. Like one, it acts only through the tools."""

import itertools
import json
import re
import textwrap
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

from coprover.agent.models.base import Listener
from coprover.agent.models.conversation import Charge, Conversation, Reply, Situation, ToolCall, ToolResult
from coprover.agent.models.portfolio import candidates
from coprover.agent.text.casts import without_cast_types
from coprover.agent.text.placement import is_term
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import changed_span, position_at
from coprover.lean.text.scanner import Declaration, body_start, declarations, sorry_offsets

NOTHING_NEW = (
    "Lean's automation has nothing new to try. Give a hint (tactics, or lemma names), add a lemma, "
    "or use a language model: set ANTHROPIC_API_KEY or OPENAI_API_KEY, or pass --model."
)
TOO_FEW_TURNS = "Each iteration ends before a tactic has been tried. Raise --turns."
MOST_FRUITLESS = 5
TRIED_AT_ONCE = 20
_call_numbers = itertools.count(1)

Calls = Generator[Reply, ToolResult, None]


@dataclass(frozen=True)
class Gap:
    """A `sorry`, or a whole proof that has an error."""

    owner: Declaration
    start: int
    stop: int


class Tactics:
    context_tokens: int | None = None

    def __init__(self) -> None:
        self._calls: Calls | None = None
        self._text = ""
        self._situation = Situation()
        self._tried: dict[tuple[int, str, str], str] = {}
        self._take_back: Reply | None = None
        self._submitted = ""
        self._fruitless_conversations = 0

    def request(self, conversation: Conversation) -> dict[str, Any]:
        return {"model": "tactics", "messages": [message.model_dump() for message in conversation.messages]}

    async def reply(self, conversation: Conversation, listener: Listener) -> tuple[Reply, Charge]:
        return self._next(conversation) if conversation.tools else self._notes(), Charge(model="tactics")

    async def close(self) -> None:
        pass

    def _next(self, conversation: Conversation) -> Reply:
        last, self._situation = conversation.messages[-1], conversation.situation
        try:
            if self._calls and isinstance(last, ToolResult):
                return self._calls.send(last)
            self._fruitless_conversations += not any(isinstance(said, Reply) for said in conversation.messages)
            if self._fruitless_conversations > MOST_FRUITLESS:
                self._fruitless_conversations = 0
                return Reply(text=TOO_FEW_TURNS, stop="exhausted")
            # A new conversation, or word from the person: whatever was planned is out of date.
            self._calls = self._work()
            return next(self._calls)
        except StopIteration:
            self._calls = None
            return Reply(text=NOTHING_NEW, stop="exhausted")

    def _notes(self) -> Reply:
        latest = list(self._tried.items())[-40:]
        return Reply(text="\n".join(["Tried most recently:", *(f"- {name}: {key[2]}" for key, name in latest)]))

    def _work(self) -> Calls:
        yield from self._clean_up()
        self._text = self._situation.text.removesuffix("\n") + "\n"
        passed = 0
        while gap := next(itertools.islice(self._gaps(), passed, None), None):
            before = self._text
            yield from self._fill(gap)
            passed += self._text == before
        if not passed and self._text != self._submitted:
            self._submitted = self._text
            yield _call("submit_working_file", reasoning="No `sorry` is left.")

    def _gaps(self) -> Iterator[Gap]:
        text = self._text
        for owner in declarations(text):
            if owner.name not in self._situation.not_to_prove:
                sorries = sorry_offsets(text, owner.start, owner.stop)
                yield from (Gap(owner, offset, offset + len("sorry")) for offset in sorries)
                body = body_start(text, owner) if self._errors_in(owner) and not sorries else None
                if body is not None and text.endswith(":=", 0, body):
                    yield Gap(owner, body, len(code_only(text)[: owner.stop].rstrip()))

    def _fill(self, gap: Gap) -> Calls:
        original, errors = self._text, self._errors_in(gap.owner)
        is_sorry = gap.stop - gap.start == len("sorry") and original[gap.start] != " "
        situation, goal = self._situation, ""
        place = position_at(original, gap.start)._asdict()
        if is_sorry:
            answer = yield _call("lean_term_goal" if is_term(original, gap.start) else "lean_goal", **place)
            goal = "" if answer.failed else without_cast_types(answer.text.partition("\n\n")[0])
        can_try = situation.can_try and bool(goal)
        goal = goal or _statement_as_goal(original, gap.owner)
        context, name = (hash(original[: gap.start]), goal), gap.owner.name or gap.owner.kind
        guesses = candidates(original, gap.owner, goal, situation.hints, situation.not_to_use, may_search=can_try)
        waiting = [tactic for tactic in dict.fromkeys(guesses) if (*context, tactic) not in self._tried]
        while waiting:
            tried = promising = waiting[: TRIED_AT_ONCE if can_try else 1]
            if can_try:
                yield from self._clean_up()
                self._text = original
                answer = yield _call("lean_goal", **place, tactics=tried)
                # The trials end at the first that succeeds. A search is replaced by what it has found.
                promising = list(answer.closers[:1])
                tried = tried[: tried.index(promising[0]) + 1] if promising and promising[0] in tried else tried
                self._tried |= {(*context, tactic): name for tactic in tried if not promising}
                self._fruitless_conversations = 0
            del waiting[: len(tried)]
            for tactic in promising:
                attempt = original[: gap.start] + _in_place(original, gap, tactic, is_sorry) + original[gap.stop :]
                earlier, self._take_back = self._take_back, _edit(attempt, original, gap.start)
                result = yield _edit(self._text, attempt, gap.start)
                self._tried |= {(*context, each): name for each in tried}
                self._fruitless_conversations = 0
                if result.failed:
                    self._take_back = earlier
                    continue
                self._text = attempt
                owner = next((found for found in declarations(attempt) if found.start == gap.owner.start), None)
                if owner and self._errors_in(owner) <= errors * is_sorry:
                    self._take_back = None
                    return
        yield from self._clean_up()
        self._text = original

    def _clean_up(self) -> Calls:
        if take_back := self._take_back:
            self._take_back = None
            yield _call("edit_working_file", **json.loads(take_back.calls[0].arguments))

    def _errors_in(self, owner: Declaration) -> int:
        # Lean reports an unfinished tactic at the next command, or at the end of the file.
        first, stop = position_at(self._text, owner.start).line, position_at(self._text, owner.stop).line
        return sum(first <= line < stop + (owner.stop == len(self._text)) for line in self._situation.error_lines)


def _call(name: str, /, **arguments: object) -> Reply:
    text = json.dumps(arguments, ensure_ascii=False)
    return Reply(calls=(ToolCall(id=f"call_{next(_call_numbers)}", name=name, arguments=text),))


def _edit(old: str, new: str, start: int) -> Reply:
    """The call that turns `old` into `new`, which differ from `start` on, quoting just enough to be unique."""
    shared_end = len(old) - old.index("\n", min(changed_span(old, new)[1], len(old) - 1))
    start = old.rfind("\n", 0, start) + 1
    while start and old.count(old[start:-shared_end]) > 1:
        start = old.rfind("\n", 0, start - 1) + 1
    return _call("edit_working_file", old_string=old[start:-shared_end], new_string=new[start:-shared_end])


def _in_place(text: str, gap: Gap, tactic: str, is_sorry: bool) -> str:
    first, _, rest = tactic.partition("\n")
    if not is_sorry:
        return f" by\n{textwrap.indent(tactic, '  ')}"
    before, after = text[: gap.start].rstrip(), text[gap.stop :].partition("\n")[0]
    if not is_term(text, gap.start):
        opening, closing = ("(", ")") if before.endswith("<;>") else ("", "")
    else:
        opening, closing = ("by ", "") if before.endswith(":=") and not after.strip() else ("(by ", ")")
    margin = " " * (position_at(text, gap.start).column - 1 + len(opening))
    return opening + first + (f"\n{textwrap.indent(rest, margin)}" if rest else "") + closing


def _statement_as_goal(text: str, owner: Declaration) -> str:
    statement = code_only(text)[owner.keyword_end : body_start(text, owner) or owner.stop]
    return "\n".join([*re.findall(r"[({]([^(){}]+ : [^(){}]+)[)}]", statement), f"⊢ {statement}"])
