"""Lean's messages without what a reader would skip."""

import re

from coprover.agent.text.excerpts import cut_middle

TERM_CHARACTERS = 200
GRIND_FACTS = 10
WORTH_SHARING = 60
_TERM = re.compile(r"(?:mismatch(?:: (?:After simplification, term|The argument))?|in the application)\n((?:  .*\n?)+)")
_GRIND_TRACE = re.compile(r"\n\[grind\] .*", re.DOTALL)
_GRIND_HELPS = re.compile(r"^ *\[(?:assign|limit)\] ([^「\n]{1,100})$", re.MULTILINE)
_ASIDE = re.compile(r"\n+(?:Note|Hint): (?:This linter|These are|Additional diagnostic|Use `set_option diag).*")
_STRUCK_OUT = re.compile(r"\n.*[\u0332\u0335].*")
"""A hint's edit, drawn with combining characters."""
_HYPOTHESIS = r"(?P<names>[^\s:⊢][^:\n]*?) :\s.*\n(?:  .*\n)*"
_CONTEXT = re.compile(rf"^(?:{_HYPOTHESIS})++(?=⊢)", re.MULTILINE)


def condensed(message: str) -> str:
    """With long proof terms cut, and of `grind`'s diagnostics only its counterexample and the limits that it met."""
    if trace := _GRIND_TRACE.search(message):
        found = "; ".join(list(dict.fromkeys(_GRIND_HELPS.findall(trace[0])))[:GRIND_FACTS])
        message = message[: trace.start()] + (f"\n[grind] {found}" if found else "")

    def shortened(term: re.Match[str]) -> str:
        if len(term[1]) <= TERM_CHARACTERS:
            return term[0]
        return f"{term[0].removesuffix(term[1])}  {cut_middle(' '.join(term[1].split()), TERM_CHARACTERS)}\n"

    return _STRUCK_OUT.sub("", _ASIDE.sub("", _TERM.sub(shortened, message)))


class Hypotheses:
    """Those that one answer has shown, so that it shows none twice."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}

    def once(self, text: str) -> str:
        return _CONTEXT.sub(self._without_repeats, text)

    def _without_repeats(self, context: re.Match[str]) -> str:
        given = {found["names"]: found[0] for found in re.finditer(_HYPOTHESIS, context[0])}
        same = [names for names, whole in given.items() if self._latest.get(names) == whole]
        self._latest |= given
        if sum(len(given[names]) - len(names) for names in same) < WORTH_SHARING:
            return context[0]
        return f"(as above: {' '.join(same)})\n" + "".join(whole for names, whole in given.items() if names not in same)
