"""What the model is told when a conversation opens, and when something has changed behind its back."""

from coprover.agent.journal import events
from coprover.agent.journal.folds.hints import Hint
from coprover.agent.journal.state import RunState
from coprover.agent.prompts.guidance import guidance
from coprover.agent.prompts.system import system_prompt
from coprover.agent.settings.settings import PROPOSE, Settings
from coprover.agent.text.excerpts import VIEW_BYTES, around, cut_middle, line_count, numbered
from coprover.agent.tools.toolbox import Toolbox
from coprover.agent.workspace import feedback
from coprover.agent.workspace.polishing import parts_of
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.project.project import Project
from coprover.lean.server.check import Check, OpenGoal
from coprover.lean.text.diffs import unified_diff
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import Position, offset_at, position_at
from coprover.lean.text.scanner import PROOF_KINDS, body_start, declaration_at, declarations
from coprover.lean.validator.records import HAS_ERRORS, Target

DIFF_CHARACTERS = 12_000
OUTLINE_CHARACTERS = 10_000
USUAL_POLISH = "Make the proofs shorter and clearer, and in the style of the project."


def preamble(bench: Workbench, toolbox: Toolbox) -> events.Preamble:
    state = bench.state
    challenge, offered = state.start.challenge, toolbox.offered(state.settings)
    parts = [f"# The challenge: {state.start.file.name}", _libraries(bench.session.lean.project)]
    if "project" in state.settings.assist and not state.settings.sealed_file:
        parts[:0] = filter(None, [guidance(bench.session.lean.project)])
    for kind, label in (("proof", "Prove" if state.start.polish is None else "Polish"), ("hole", "Fill in the answer")):
        if names := [
            f"`{t.name}` (line {_first_code_line(challenge.text, t)})" for t in challenge.targets if t.kind == kind
        ]:
            parts.append(f"{label}: {', '.join(names)}")
    if state.start.polish is not None:
        parts.append(f"The person asks: {state.start.polish or USUAL_POLISH}")
    elif challenge.assumes_open:
        parts.append("You may use without proof every open theorem that the file can see.")
    if challenge.assumed and state.start.polish is None:
        parts.append(f"You may use without proof: {_listed(challenge.assumed)}")
    if challenge.others_open:
        parts.append(f"These may stay open, and you may not use them while they are: {_listed(challenge.others_open)}")
    focus = [(target.first_line - 20, target.last_line + 3) for target in challenge.targets]
    if state.start.polish is None:
        check, assist = state.start.first_check, state.settings.assist
        # The first shows the variables that are in scope.
        implied = [goal for goal in check.goals[1:] if "brevity" in assist and _is_whole_proof(challenge.text, goal)]
        parts += show_file(challenge.text, check, focus)
        parts.append(feedback.render(challenge.text, check, assist, implied=implied))
    return events.Preamble(
        system=system_prompt(state.settings, "prover", challenge, offered),
        tools=toolbox.specs(state.settings),
        challenge="\n\n".join(parts),
    )


def _is_whole_proof(text: str, goal: OpenGoal) -> bool:
    owner = declaration_at(text, offset := offset_at(text, goal.start))
    if owner is None or owner.kind not in PROOF_KINDS or (body := body_start(text, owner)) is None:
        return False
    return body <= offset and text[body:offset].strip() in ("", "by")


def _libraries(project: Project) -> str:
    packages = [package.name for package in (*project.dependencies, project.own) if package]
    present = f"This is Lean {project.toolchain.version}. Libraries: {', '.join(['Init', 'Std', 'Lean', *packages])}."
    if project.has_mathlib:
        is_whole = (root := project.find("Mathlib")) and root.built
        return present if is_whole else f"{present} Mathlib is built little beyond what the project imports."
    return f"{present} There is no Mathlib, and so none of its lemmas or tactics, such as `ring` or `linarith`."


def _first_code_line(text: str, target: Target) -> int:
    """A target begins with its doc comment."""
    below = code_only(text)[offset_at(text, Position(target.first_line, 1)) :]
    return min(position_at(text, len(text) - len(below.lstrip())).line, target.last_line)


async def progress(bench: Workbench) -> str:
    """The part of an opening that tells what has been done. Empty at first."""
    state = bench.state
    await (bench.file.settled() if state.iteration or state.file.version else bench.file.answered())
    report = await bench.report(afresh=True)
    parts = list(state.told.news)
    if state.file.text != state.start.challenge.text:
        parts += [
            "# The working file now",
            *show_file(state.file.text, state.file.check, _polished_lines(state)),
            report,
        ]
        if state.told.text is not None:
            parts.append("The person has edited it since you last saw it.")
    elif state.iteration:
        parts.append("The working file is still the same as the challenge.")
    if state.cycle.facts and state.cycle.judged and state.cycle.judged.version == state.file.version:
        parts += ["# What Lean says is finished", state.cycle.facts]
    if state.cycle.judged and state.cycle.submission:
        parts += ["# The last submission", describe_submission(state)]
    if state.cycle.review:
        parts += ["# A reviewer's comment", state.cycle.review]
    if state.cycle.reflection:
        parts += ["# Notes on your work so far", state.cycle.reflection]
    return "\n\n".join(parts)


def _polished_lines(state: RunState) -> list[tuple[int, int]]:
    text = state.file.text
    parts = parts_of(state.start.challenge, text) if state.start.polish is not None else []
    return [(position_at(text, part.top).line, position_at(text, part.editable.stop).line) for part in parts]


def describe_submission(state: RunState) -> str:
    """How the last iteration ended. It follows Lean's report on the file, so it does not list the errors again."""
    submission, judged = state.cycle.submission, state.cycle.judged
    assert submission
    assert judged
    how = {
        "model": "The prover submitted the file.",
        "person": "The person forced a submission, as a checkpoint.",
        "turn limit": "The turn limit forced a submission, as a checkpoint.",
        "no tool call": "The prover replied without a tool call, so the file was submitted as a checkpoint.",
        "server failure": "The model's server kept failing, so the file was submitted as a checkpoint.",
        "full context": "The conversation grew too long, so the file was submitted as a checkpoint.",
    }[submission.by]
    lines = [f"{how} Its reason: {cut_middle(submission.reason, 4_000)}" if submission.reason else how]
    if judged.unchanged:
        lines.append("The file was exactly the same as at the submission before. The verdict changes only if it does.")
    outcome = "could not judge it" if judged.verdict.outcome == "unjudged" else "rejected it"
    reason = judged.verdict.reason
    if judged.version == state.file.version and state.file.check.errors and judged.verdict.cause == "errors":
        reason = HAS_ERRORS
    return "\n".join([*lines, f"The validator {outcome}: {cut_middle(reason, 8_000)}"])


def verdict_on_edit(judged: events.Judged) -> str:
    verdict = judged.verdict
    if size := judged.size:
        figures = f"{size.lines} lines, {size.characters} characters and {size.heartbeats} heartbeats"
        kept = "It" if judged.is_best else "An earlier one"
        return f"The validator accepts this version, with {figures}. {kept} is kept."
    if verdict.accepted:
        return f"The validator accepts the file. {verdict.reason}"
    outcome = "could not judge it" if verdict.outcome == "unjudged" else "rejects it"
    return f"The file looks finished, but the validator {outcome}: {cut_middle(verdict.reason, 8_000)}"


async def changes(bench: Workbench) -> str:
    """The news of changes to the file since the last tool result. Empty if there are none."""
    await bench.file.answered()
    report = await bench.report()
    told, parts = bench.state.told, list(bench.state.told.news)
    if told.reverts:
        parts.append(bench.reverts("An earlier edit of yours"))
    if diff := "\n".join(unified_diff(before, after) for before, after in told.edits if before != after):
        parts.append(f"The person edited the working file:\n```diff\n{cut_middle(diff, DIFF_CHARACTERS)}\n```")
    return "\n\n".join([*parts, report])


def countdown(state: RunState) -> str:
    """The warning that the turn limit is near. Empty until it is."""
    left = state.active.turns - state.turn
    if state.active.strategy == "refine" or "countdown" not in state.active.assist or left not in (1, 5):
        return ""
    replies = "One reply is" if left == 1 else f"{left} replies are"
    return f"{replies} left in this conversation. Put what you want to keep into the working file."


def nudge(settings: Settings) -> str:
    last_tool = PROPOSE if settings.strategy == "refine" else "submit_working_file"
    return (
        f"Your reply had no tool call. Go on with a tool, or call `{last_tool}`. "
        "After another reply without one, the file is submitted as it stands."
    )


def hint_message(number: int, hint: Hint) -> str:
    if hint.text is None:
        return f"I withdraw my hint {number}."
    return f"Hint {number} from the person{'' if hint.told is None else ', reworded'}:\n{hint.text}"


def show_file(text: str, check: Check, focus: list[tuple[int, int]] | None = None, size: int = VIEW_BYTES) -> list[str]:
    """The whole file, or past `size` its outline and the text around what is open."""
    if len(text.encode()) + 5 * line_count(text) <= size:
        return [f"```lean\n{numbered(text)}\n```"]
    names = [f"{position_at(text, found.start).line} {found.name or found.kind}" for found in declarations(text)]
    open_lines = [found.start.line for found in (*check.goals, *check.errors)]
    spans = [(1, position_at(text, parse_header(text).end).line), *(focus or [])]
    spans += [(line - reach, line + reach // 4) for reach in (6, 40) for line in open_lines]
    return [
        f"The file has {line_count(text)} lines, too many to show. Its declarations, by line:",
        cut_middle(", ".join(names), min(OUTLINE_CHARACTERS, size // 4)),
        f"The text around what is open:\n```lean\n{around(text, spans, size * 2 // 3)}\n```",
    ]


def _listed(names: tuple[str, ...]) -> str:
    return cut_middle(", ".join(f"`{name}`" for name in names), 4_000)
