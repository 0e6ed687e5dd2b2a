"""What the validator would object to in an edit, said at once."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from coprover.agent.journal import events
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.process.process import LeanFailure
from coprover.lean.server.trials import Leaning, Review, reviews
from coprover.lean.text.commands import Range
from coprover.lean.text.lexer import code_only
from coprover.lean.validator.records import Challenge

PATIENCE_SECONDS = 2
SLOW_SECONDS = 10
_WORTH_ASKING = re.compile(r"axiom|native|bv_decide|bv_check|ofReduce|disproof")


async def review_edit(bench: Workbench, place: Range) -> str:
    """Empty if there is nothing to say, or if Lean cannot tell without keeping the model waiting."""
    challenge, lines = bench.state.start.challenge, list[str]()
    if (slowest := bench.file.slowest()) and slowest[1] >= SLOW_SECONDS:
        lines.append(f"`{slowest[0]}` is slow: Lean took at least {slowest[1]:.0f} s.")
    may_lean = challenge.others_open or bench.imports_may_be_open or _WORTH_ASKING.search(code_only(bench.file.text))
    if may_lean and not bench.state.file.check.is_sketch:
        with suppress(TimeoutError, LeanFailure):
            async with asyncio.timeout(PATIENCE_SECONDS):
                found = await bench.ask(partial(reviews, place=place))
            lines += filter(None, (_remark(challenge, review) for review in found))
            _offer_to_assume(bench, [each for review in found for each in review.leanings if each.kind == "open"])
    return "\n".join(lines)


def _offer_to_assume(bench: Workbench, leanings: list[Leaning]) -> None:
    if not bench.has_offered_to_assume and (used := objection(bench.state.start.challenge, leanings)):
        bench.has_offered_to_assume = True
        text = f"The model leans on {used}. `--assume open` allows that, and makes the result conditional."
        bench.run.record(events.Flagged(text=text, offer="assume open"))


def objection(challenge: Challenge, leanings: Iterable[Leaning]) -> str:
    """What a proof may not use, of all that it leans on. The model knows of its own open lemmas."""
    named = [
        "compiled code, as `native_decide` and `bv_decide` do"
        if each.kind == "native"
        else f"the {'axiom' if each.kind == 'axiom' else 'open theorem'} `{each.name}`"
        for each in leanings
        if each.name not in (*challenge.assumed, "sorryAx")
        and (
            each.kind != "open"
            or (each.is_imported and not challenge.assumes_open)
            or each.name in challenge.others_open
        )
    ]
    return " and ".join(dict.fromkeys(named))


def _remark(challenge: Challenge, review: Review) -> str:
    name, target = review.name, review.name.removesuffix(".disproof")
    if name not in challenge.others_open and (used := objection(challenge, review.leanings)):
        return f"`{name}` rests on {used}. The validator rejects a target that does."
    if review.refutes is False:
        return f"`{name}` does not state the negation of `{target}`. State `¬ (…)` of the whole statement."
    if review.refutes and not review.leanings:
        refusal = "" if challenge.task.allow_disproof else " That settles nothing in this run: submit, and say so."
        return f"`{name}` shows that `{target}` is false.{refusal}"
    return ""
