"""Looking at a goal, and trying tactics on it."""

import re
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Annotated

from pydantic import Field, Json

from coprover.agent.text.brevity import Hypotheses, condensed
from coprover.agent.text.excerpts import cut_middle
from coprover.agent.tools.definition import Line, ToolError, tool
from coprover.agent.tools.places import ends, position, quoted
from coprover.agent.workspace.feedback import best_few, with_casts
from coprover.agent.workspace.review import objection
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.server import goals
from coprover.lean.server.check import OpenGoal
from coprover.lean.server.suggestions import read_suggestion
from coprover.lean.server.trials import Limits, Trial, try_tactics
from coprover.lean.text.positions import Position, offset_at
from coprover.lean.text.scanner import body_start, declaration_at

LIMIT = 4_000
TRIALS_LIMIT = 12_000
MAX_TACTICS = 100
TRIAL_SECONDS = 30
GUESS_HEARTBEATS = 20_000
"""A tenth of Lean's default. Unlike a time, it gives the same proofs on every machine."""
INDEX_SECONDS = 600
"""The first search of the library builds its index."""
_SEARCH = re.compile(r"\b(?:exact|apply|rw)\?")

Tactics = Annotated[list[str], Field(max_length=MAX_TACTICS)]


@tool(group="server", limit=TRIALS_LIMIT, assisted={"tactics": "trials"})
async def lean_goal(
    bench: Workbench,
    line: Line,
    column: Line | None = None,
    tactics: Annotated[
        Tactics | Json[Tactics] | None,
        Field(description="To try at that goal or `sorry`, each on its own. The file stays as it is."),
    ] = None,
) -> str:
    """The goals before and after a line, or at a column."""
    first, last = ends(bench, line)
    places = {"": position(bench, line, column)} if column else {"Before:\n": first, "After:\n": last}
    # To Lean a `sorry` closes its goal, and a term is no tactic proof. But that goal is the one that is meant.
    meant, open_goals = places.get("", last), (await bench.file.answered()).goals
    left = [goal for goal in open_goals if goal.start <= meant <= goal.end]
    if tactics:
        on_line = left or ([] if column else _meant_by(bench.file.text, last, open_goals))
        return await _tried(bench, on_line[0].start if on_line else places.get("", first), tactics)
    if left:
        return _shown(bench, "\n\n".join(goal.text for goal in left), LIMIT)
    answers = [await bench.ask(partial(goals.tactic_goals, position=place)) for place in places.values()]
    if all(answer is None for answer in answers):
        raise ToolError(f"Line {line} is not inside a tactic proof there: {quoted(bench, line)}")
    shown = {label: answer for label, answer in zip(places, answers, strict=True) if answer is not None}
    size, hypotheses = LIMIT // len(shown) - 20, Hypotheses()
    return "\n\n".join(
        label + _shown(bench, "\n\n".join(answer) or "no goals", size, hypotheses) for label, answer in shown.items()
    )


@tool(group="server", limit=LIMIT)
async def lean_term_goal(bench: Workbench, line: Line, column: Line | None = None) -> str:
    """A term's expected type."""
    place = position(bench, line, column) if column else ends(bench, line)[1]
    goal = await bench.ask(partial(goals.term_goal, position=place))
    if goal is None:
        raise ToolError(f"There is no term there: {quoted(bench, line)}")
    return _shown(bench, goal.text, LIMIT)


def _meant_by(text: str, line_end: Position, open_goals: Sequence[OpenGoal]) -> list[OpenGoal]:
    """Those on the line or, if that is a line of a statement, in its proof."""
    on_line = [goal for goal in open_goals if goal.start.line == line_end.line]
    owner = declaration_at(text, offset := offset_at(text, line_end))
    if on_line or not owner or text[body_start(text, owner) or owner.stop : offset].strip() not in ("", "by"):
        return on_line
    return [goal for goal in open_goals if offset <= offset_at(text, goal.start) < owner.stop]


def _shown(bench: Workbench, said: str, size: int, hypotheses: Hypotheses | None = None) -> str:
    said = with_casts(said, bench.assist)
    return cut_middle(hypotheses.once(condensed(said)) if hypotheses and "brevity" in bench.assist else said, size)


async def _tried(bench: Workbench, place: Position, tactics: list[str]) -> str:
    challenge = bench.state.start.challenge
    tactics = [textwrap.dedent(re.sub(r"\A\s*by\b", "", tactic).replace("\r\n", "\n")).strip() for tactic in tactics]
    checker, code = bench.session.checker, " ".join(tactics)
    seconds = TRIAL_SECONDS if checker.has_searched(code) else INDEX_SECONDS
    limits = Limits(milliseconds=int(1000 * min(seconds, bench.state.settings.check_timeout / len(tactics))))
    if bench.is_guessing:
        limits = limits.model_copy(
            update={"heartbeats": GUESS_HEARTBEATS, "until_closed_without": challenge.others_open}
        )
    question = partial(try_tactics, offset=offset_at(bench.file.text, place), tactics=tactics, limits=limits)
    if (trials := await bench.ask(question)) is None:
        raise ToolError(f"There is no goal there: {quoted(bench, place.line)}")
    checker.note_searches(code)
    tried = list(zip(tactics, trials, strict=False))
    bench.closers = tuple(
        _as_written(tactic, trial)
        for tactic, trial in tried
        if trial.closes and not _has_sorry(trial) and not objection(challenge, trial.leanings)
    )
    hypotheses, size = Hypotheses(), max(200, min(1_200, TRIALS_LIMIT // len(tried) - 100))
    for goal in bench.state.file.check.goals:
        if goal.start == place:
            hypotheses.once(with_casts(goal.text, bench.assist))
    rows = []
    for tactic, trial in tried:
        advice = await bench.adviser.on_tactic(tactic.split()[0]) if trial.error == "unknown tactic" else ""
        result = _shown(bench, _result(bench, trial), size, hypotheses)
        rows.append(f"`{cut_middle(' '.join(tactic.split()), 100)}` {result}{advice}")
    return "\n".join(rows)


def _has_sorry(trial: Trial) -> bool:
    return any(leaning.name == "sorryAx" for leaning in trial.leanings)


def _as_written(tactic: str, trial: Trial) -> str:
    """With what a search found in the place of the search, which would be made again at every build."""
    found = read_suggestion(trial.messages[0]) if len(trial.messages) == 1 else None
    return _SEARCH.sub(lambda _: found.tactic, tactic) if found else tactic


def _result(bench: Workbench, trial: Trial) -> str:
    if trial.error is not None:
        # The goal is known, and many a tactic's error repeats it.
        return f"fails: {cut_middle(' '.join(re.split(r'(?m)^(?:case .*|.* : .*)$', trial.error)[0].split()), 300)}"
    said = f"\n{best_few(trial.messages)}" if trial.messages else ""
    if trial.goals:
        return "leaves:\n" + "\n".join(trial.goals) + said
    if _has_sorry(trial):
        return f"does not close the goal.{said}"
    used = objection(bench.state.start.challenge, trial.leanings)
    return f"closes the goal, but rests on {used}.{said}" if used else f"closes the goal.{said}"
