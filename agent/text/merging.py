"""Bringing what the person has saved into a working file that the model has changed."""

from collections import Counter
from collections.abc import Mapping

from coprover.agent.text.proposals import code_end, top_of
from coprover.lean.text import splices
from coprover.lean.text.lexer import skip_blank
from coprover.lean.text.scanner import declarations
from coprover.lean.text.splices import Splice


def with_saved_changes(base: str, working: str, saved: str) -> tuple[str, bool]:
    """The working text with the changes from `base` to `saved`, and whether all of them fitted."""
    was, ours, theirs = map(_sources, (base, working, saved))
    # To a diff, a declaration that has moved is deleted. The model's work on it must move with it.
    worked_on = [name for name, source in was.items() if theirs.get(name) == source != ours.get(name, source)]
    text, fits = splices.merge_what_fits(base, _with_sources(working, {name: was[name] for name in worked_on}), saved)
    added = {name: ours[name] for name in ours.keys() - was.keys()}
    return _with_sources(_without_doubles(text, added), {name: ours[name] for name in worked_on}), fits


def _sources(text: str) -> dict[str, str]:
    return {found.name: text[found.start : code_end(text, found)] for found in declarations(text) if found.name}


def _with_sources(text: str, sources: Mapping[str, str]) -> str:
    named = (found for found in declarations(text) if found.name in sources)
    return splices.apply(text, [Splice(found.start, code_end(text, found), sources[found.name]) for found in named])


def _without_doubles(text: str, helpers: Mapping[str, str]) -> str:
    """Without each of the model's helpers whose name the person's text now has, as after `apply --partial`."""
    counts = Counter(found.name for found in declarations(text))
    doubles = {
        found.name: Splice(top_of(text, found), skip_blank(text, code_end(text, found)), "")
        for found in declarations(text)
        if counts[found.name] > 1 and helpers.get(found.name) == text[found.start : code_end(text, found)]
    }
    return splices.apply(text, sorted(doubles.values()))
