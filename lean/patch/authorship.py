"""The person's own text, kept apart from the model's as both edit one working file."""

from collections.abc import Iterator, Sequence
from typing import Self

from coprover.lean.record import Record
from coprover.lean.text import splices
from coprover.lean.text.commands import Range
from coprover.lean.text.splices import Splice


class Authorship(Record):
    own: str
    """The person's file with the edits that they have made in the run, and with none of the model's."""
    marks: tuple[Range, ...] = ()
    """Where in the working file they have edited among the model's text, which has no place in `own`."""

    def after(self, before: str, edit: Sequence[Splice], by_person: bool) -> Self:
        """The authorship after an edit of the working text `before`."""
        if not by_person:
            return self.model_copy(update={"marks": tuple(_moved(self.marks, edit))}) if self.marks else self
        after = splices.apply(before, edit)
        if before == self.own:
            return type(self)(own=after)
        # Adding lines below a last line that has no end must not count as changing it.
        own, old, new = (text.removesuffix("\n") + "\n" for text in (self.own, before, after))
        models = splices.between(old, own)
        carried, marks, shift = [], list(_moved(self.marks, edit)), 0
        for change in splices.between(old, new):
            start = change.start + shift
            if place := _place_in_own(change, models, _is_paragraph(new, Range(start, start + len(change.text)))):
                carried.append(Splice(*place, change.text))
            else:
                for words in splices.between(old[change.start : change.stop], change.text, splices.words):
                    marks.append(Range(start + words.start, start + words.start + len(words.text)))
                    start += words.growth
            shift += change.growth
        own = splices.apply(own, carried)
        return type(self)(own=own if self.own.endswith("\n") else own.removesuffix("\n"), marks=tuple(sorted(marks)))


def _place_in_own(change: Splice, models: Sequence[Splice], is_paragraph: bool) -> Range | None:
    """Where a change of whole lines falls in the person's text. `models` is the edit that takes the model's out."""

    def mapped(offset: int) -> int:
        return offset + sum(splice.growth for splice in models if splice.stop <= offset and splice.start < offset)

    if change.start == change.stop:
        met = next((splice for splice in models if splice.start <= change.start <= splice.stop), None)
        if met is None:
            return Range(mapped(change.start), mapped(change.start))
        # Next to the model's lines, only a paragraph of its own is surely no part of them.
        at = mapped(met.start) + (len(met.text) if met.start < change.start else 0)
        return Range(at, at) if is_paragraph else None
    met_all = [splice for splice in models if splice.start < change.stop and change.start < splice.stop]
    is_deleted_whole = not change.text and all(change.start <= s.start and s.stop <= change.stop for s in met_all)
    return Range(mapped(change.start), mapped(change.stop)) if not met_all or is_deleted_whole else None


def _is_paragraph(text: str, place: Range) -> bool:
    words = place.of(text)
    start, stop = place.start + len(words) - len(words.lstrip("\n")), place.start + len(words.rstrip("\n"))
    is_apart = (start == 0 or text.endswith("\n\n", 0, start)) and text[stop : stop + 2] in ("\n", "\n\n")
    return start < stop and is_apart and not text[start].isspace()


def _moved(marks: Sequence[Range], edit: Sequence[Splice]) -> Iterator[Range]:
    """What is left of each mark, at its place after the edit."""
    for start, stop in marks:
        shift, was_empty = 0, start == stop
        for splice in edit:
            if stop <= splice.start:
                break
            if start < splice.start:
                yield Range(start + shift, splice.start + shift)
            was_empty &= splice.stop <= start
            start, shift = max(start, splice.stop), shift + splice.growth
        if start < stop or was_empty:
            yield Range(start + shift, max(start, stop) + shift)
