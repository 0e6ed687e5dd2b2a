"""Choosing the targets among what Lean found in the challenge, or refusing it with the cause and the fix."""

import json
from collections.abc import Iterable
from typing import Any

from pydantic import ConfigDict

from coprover.lean.errors import BadInput
from coprover.lean.record import Record
from coprover.lean.validator.records import ASSUME_OPEN, ERROR_CHARACTERS, Challenge, Target, Task


class NothingLeft(BadInput):
    """Each target of a renewed task has been proved or deleted."""

    def __init__(self, is_proved: bool, broken_commands: int) -> None:
        super().__init__(f"There is nothing to prove: the targets are {'proved' if is_proved else 'gone'}.")
        self.is_proved, self.broken_commands = is_proved, broken_commands


class Complaint(Record):
    line: int
    text: str
    about_sorry: bool


class Span(Record):
    """A command. The fields of this and the next record are described in `Frontend.lean` and `Survey.lean`."""

    start: int
    stop: int
    first_line: int
    last_line: int
    errors: tuple[Complaint, ...]
    written_name: str | None = None
    written_names: tuple[str, ...] = ()
    mentions_sorry: bool
    skipped: bool = False
    variables: tuple[int, ...] = ()
    spare_variables: tuple[int, ...] = ()

    @property
    def fault(self) -> str | None:
        errors = (f"line {e.line}: {e.text[:ERROR_CHARACTERS]}" for e in self.errors if not e.about_sorry)
        return next(errors, None)


class Original(Record):
    # The other fields go on to the judge unread.
    model_config = ConfigDict(extra="allow")

    key: Any
    name: str
    span: int
    uses: tuple[Any, ...]
    is_proof: bool
    is_axiom: bool
    failed: bool
    open_proof: bool
    written_sorry: bool
    hole: bool
    open_statement: bool
    needs: tuple[str, ...]
    statement: str
    meaning: str
    is_doubtful: bool
    generated_by: str | None = None

    @property
    def is_open(self) -> bool:
        return (self.open_proof or self.hole) and not self.failed


class Inspection(Record):
    """What the judge finds wrong in the imports."""

    unknown: tuple[str, ...]
    obstacles: tuple[tuple[str, str, str], ...]


class Survey(Record):
    spans: tuple[Span, ...]
    originals: tuple[Original, ...] = ()

    @property
    def is_skeleton(self) -> bool:
        return any(span.skipped for span in self.spans)

    def spans_before(self, byte: int) -> int:
        """How many spans begin before this byte."""
        return sum(span.start < byte for span in self.spans)

    def needs_judge(self, challenge: Challenge) -> bool:
        """Whether the imports may hold a reason to refuse the challenge."""
        is_doubtful = any(o.is_doubtful for o in self._named(target.name for target in challenge.targets))
        return is_doubtful or len(self._named(challenge.assumed)) < len(challenge.assumed)

    def challenge(self, text: str, task: Task) -> Challenge:
        select, assume = self._still_open(task) if task.is_renewed else (task.select, task.assume)
        assumed = self._assumed(tuple(word for word in assume if word != ASSUME_OPEN))
        chosen = self._with_kin(o for word in select for o in self._selected(word)) or self._default(assumed)
        if both := [o.name for o in chosen if o.name in assumed]:
            raise BadInput(f"`{both[0]}` is both a target and assumed. Drop it from --assume, or pick another target.")
        needed = {name for o in chosen for name in o.needs} | {name for o in self._named(assumed) for name in o.needs}
        names = {o.name for o in chosen} | {o.name for o in self._named(needed) if o.hole and o.is_open}
        targets = self._named(names)
        if ASSUME_OPEN in assume:
            others = (o for o in self.originals if o.is_open and o.is_proof and not o.hole and o.name not in names)
            assumed = tuple(dict.fromkeys([*assumed, *(original.name for original in others)]))
        self._refuse_earlier_errors(targets)
        for target in targets:
            self._refuse_open_statement(target, names | set(assumed))
        source, own = text.encode(), {target.span for target in targets}
        rest = [o for o in self.originals if o.name not in names and o.name not in assumed]
        broken = [span for index, span in enumerate(self.spans) if span.errors and index not in own]
        return Challenge(
            text=text,
            task=task,
            targets=tuple(map(self._target, targets)),
            assumed=assumed,
            others_open=tuple(o.name for o in rest if o.is_open),
            own_axioms=tuple(o.name for o in rest if o.is_axiom),
            broken=tuple(filter(None, (source[span.start : span.stop].decode().strip() for span in broken))),
        )

    def brief(self, challenge: Challenge) -> bytes:
        """The `Brief` of `Judge.lean`."""
        holes = {o.name for o in self.originals if o.hole}
        brief = {
            **challenge.task.model_dump(include={"allow_disproof", "strict"}),
            "originals": [original.model_dump() for original in self.originals],
            "targets": [target.name for target in challenge.targets],
            "disprovable": [o.name for o in self.originals if o.is_proof and holes.isdisjoint((o.name, *o.needs))],
            "assumed": challenge.assumed,
            "assumes_open": challenge.assumes_open,
        }
        return json.dumps(brief, ensure_ascii=False).encode()

    def refuse_imports(self, inspection: Inspection) -> None:
        for name in inspection.unknown:
            assumable = [original.name for original in self.originals if original.is_open or original.is_axiom]
            raise BadInput(f"Nothing is named `{name}`, so it cannot be assumed. {_offer(name, assumable)}")
        for target, culprit, through in inspection.obstacles:
            if culprit == "sorryAx":
                raise BadInput(
                    f"The statement of `{target}` rests on a `sorry` in the imported `{through}`. Finish that."
                )
            raise BadInput(
                f"The statement of `{target}` rests on the axiom `{culprit}`. To allow it, pass --assume {culprit}."
            )

    def _still_open(self, task: Task) -> tuple[tuple[str, ...], tuple[str, ...]]:
        finished = [o for o in self.originals if not (o.is_open or o.is_axiom or o.failed)]
        present = {o.name for o in self.originals} | {
            name for span in self._failed_spans() for name in span.written_names
        }
        proved = {original.name for original in finished}
        leaned_on = [o.name for o in self._used_by(proved.intersection(task.select)) if o.name not in task.left_open]
        if not (select := (*(name for name in task.select if name in present - proved), *leaned_on)):
            raise NothingLeft(not proved.isdisjoint(task.select), sum(bool(span.errors) for span in self.spans))
        return select, tuple(word for word in task.assume if not any(_ends_with(name, word) for name in proved))

    def _used_by(self, names: Iterable[str]) -> list[Original]:
        """The open declarations that these come to."""
        by_key = {repr(original.key): original for original in self.originals}
        reached = {original.name: original for original in self._named(names)}
        for original in (waiting := list(reached.values())):
            for used in filter(None, (by_key.get(repr(key)) for key in original.uses)):
                if reached.setdefault(used.name, used) is used and used not in waiting:
                    waiting.append(used)
        return [original for original in waiting if original.is_open]

    def _named(self, names: Iterable[str]) -> list[Original]:
        wanted = set(names)
        return [original for original in self.originals if original.name in wanted]

    def _with_kin(self, originals: Iterable[Original]) -> list[Original]:
        """These, and the open ones that were generated with them."""
        given = list(originals)
        sources = {original.generated_by or original.name for original in given}
        return given + [
            o for o in self.originals if o.is_open and (o.generated_by or o.name) in sources and o not in given
        ]

    def _target(self, original: Original) -> Target:
        span = self.spans[original.span]
        return Target(
            name=original.name,
            kind="hole" if original.hole and not original.is_proof else "proof",
            first_line=span.first_line,
            last_line=span.last_line,
            statement=original.statement,
            meaning=original.meaning,
        )

    def _failed_spans(self) -> list[Span]:
        """Commands with an error, out of which no usable declaration came."""
        usable = {original.span for original in self.originals if not original.failed}
        return [span for index, span in enumerate(self.spans) if span.fault and index not in usable]

    def _default(self, assumed: tuple[str, ...]) -> list[Original]:
        """Every `sorry`, and every failing proof up to the last `sorry`. With no `sorry`, every failing proof."""
        failed = self._failed_spans()
        if meant := next((span for span in failed if span.mentions_sorry), None):
            raise _does_not_compile(meant)
        unfinished = [o for o in self.originals if o.is_open and o.name not in assumed]
        last = max((o.span for o in unfinished if o.written_sorry), default=len(self.spans))
        if chosen := [o for o in unfinished if o.span <= last]:
            return chosen
        if failed:
            raise _does_not_compile(failed[0])
        if not assumed:
            _refuse_hidden_sorry(self.spans)
        left = "Every open declaration is assumed" if assumed else "No declaration has a `sorry` or a failing proof"
        raise BadInput(f"There is nothing to prove. {left}. Write `sorry` in the place of the proof that you want.")

    def _selected(self, word: str) -> list[Original]:
        usable = [original for original in self.originals if not original.failed]
        if word.isascii() and word.isdigit():
            spans = [span for span in self.spans if span.first_line <= int(word) <= span.last_line]
            found = [original for original in usable if self.spans[original.span] in spans]
            failed = [span for span in self._failed_spans() if span in spans]
        else:
            found = _matching(word, usable)
            failed = [s for s in self._failed_spans() if s.written_name and _ends_with(word, s.written_name)]
        if failed and not found:
            raise _does_not_compile(failed[0])
        if chosen := [original for original in found if original.is_open]:
            return chosen
        unfinished = [original.name for original in usable if original.is_open]
        if found:
            _refuse_hidden_sorry(self.spans[original.span] for original in found)
            problem = f"`{found[0].name}` has no `sorry` and no error, so there is nothing to prove."
        else:
            problem = f"No declaration is at line {word}." if word.isdigit() else f"No declaration is named `{word}`."
        raise BadInput(f"{problem} {_offer(word, unfinished)}")

    def _assumed(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """A name that the file does not declare is left for the judge to find in the imports."""
        names = []
        for word in words:
            if word == "sorryAx":
                raise BadInput("`sorryAx` proves anything, so it cannot be assumed. Name the open theorem instead.")
            found = _matching(word, [original for original in self.originals if not original.failed])
            if found and found[0].hole:
                raise BadInput(f"`{found[0].name}` has an answer to fill in, which cannot be assumed. Fill it in.")
            if found and not (found[0].is_open or found[0].is_axiom):
                raise BadInput(f"`{found[0].name}` is not open and is no axiom. Drop it from --assume.")
            names += [original.name for original in self._with_kin(found)] or [word]
        return tuple(dict.fromkeys(names))

    def _refuse_earlier_errors(self, targets: list[Original]) -> None:
        """A theorem with an error inside its proof is merely open."""
        own = {target.span for target in targets}
        open_theorems = {o.span for o in self.originals if o.is_proof and o.is_open}
        for index, span in enumerate(self.spans[: max(own)]):
            if span.fault and index not in own | open_theorems:
                raise BadInput(f"The file has an error before the target, and not in a proof. Fix it.\n{span.fault}")

    def _refuse_open_statement(self, target: Original, settled: set[str]) -> None:
        opening = f"The statement of `{target.name}`"
        if target.open_statement and not target.generated_by:
            raise BadInput(f"{opening} holds a `sorry` that is no answer hole. Fill it in, or declare it on its own.")
        for other in self._named(set(target.needs) - settled):
            if other.failed:
                raise BadInput(f"{opening} rests on `{other.name}`, which does not compile. Fix that.")
            if other.is_open:
                raise BadInput(
                    f"{opening} rests on the `sorry` in `{other.name}`. "
                    f"Make that a target too, or pass --assume {other.name}."
                )
            if other.is_axiom:
                raise BadInput(f"{opening} rests on the axiom `{other.name}`. To allow it, pass --assume {other.name}.")


def _does_not_compile(span: Span) -> BadInput:
    subject = f"`{span.written_name}`" if span.written_name else f"The command at line {span.first_line}"
    return BadInput(f"{subject} does not compile, and the error is not in a proof. Fix its statement.\n{span.fault}")


def _refuse_hidden_sorry(spans: Iterable[Span]) -> None:
    """For commands in which nothing is open, and which may still spell a `sorry`."""
    for span in (span for span in spans if span.mentions_sorry and span.written_name):
        raise BadInput(
            f"The `sorry` in `{span.written_name}` never reaches Lean's kernel, as in a `partial` or `unsafe` "
            "definition, so no proof of it could be judged. State it as a theorem of its own."
        )


def _plain(name: str) -> str:
    return name.replace("«", "").replace("»", "").removeprefix("_root_.")


def _ends_with(name: str, suffix: str) -> bool:
    return f".{_plain(name)}".endswith(f".{_plain(suffix)}")


def _matching(word: str, originals: list[Original]) -> list[Original]:
    """At most one. A full name comes before a suffix, and an open declaration before a finished one."""
    suffixed = [original for original in originals if _ends_with(original.name, word)]
    exact = [original for original in suffixed if _plain(original.name) == _plain(word)]
    found = exact or [original for original in suffixed if original.is_open or original.is_axiom] or suffixed[:1]
    if len(found) > 1:
        raise BadInput(f"`{word}` could mean {' or '.join(f'`{o.name}`' for o in found[:5])}. Give the full name.")
    return found


def _offer(word: str, names: list[str]) -> str:
    from rapidfuzz import process

    if not names:
        return "The file has no open declaration: write `sorry` in the place of the proof that you want."
    nearest = [f"`{name}`" for name, _, _ in process.extract(word, names, limit=3)]
    return f"The nearest open ones: {', '.join(nearest)}."
