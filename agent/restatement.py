"""Noticing that an edit changes what the challenge says. It prompts an offer; only the validator decides."""

from coprover.lean.declarations import PROOF_KINDS, body_start, declarations, sorry_offsets
from coprover.lean.lexer import without_comments


def restated(challenge: str, before: str, after: str) -> tuple[str, ...]:
    """The challenge's declarations that `after` words differently from both `before` and the challenge."""
    open_ones = {found.name for found in declarations(challenge) if sorry_offsets(challenge, found.start, found.stop)}
    original, old, new = (_wordings(text, open_ones) for text in (challenge, before, after))
    return tuple(name for name, words in original.items() if new.get(name) not in (words, old.get(name)))


def _wordings(text: str, open_ones: set[str]) -> dict[str, list[str]]:
    wordings = {}
    for found in declarations(text):
        statement_only = found.kind in PROOF_KINDS or found.name in open_ones
        stop = (body_start(text, found) if statement_only else None) or found.stop
        wordings[found.name] = without_comments(text, found.keyword_end, stop).split()
    wordings.pop("", None)
    return wordings
