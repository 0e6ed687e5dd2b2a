"""The types of casts between numbers. The worker prints each, as in `(↑n : ℝ)`, and readers get as many as help."""

import re

_CAST = re.compile(r"\(↑(?P<term>[^\s()]*(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?[^\s()]*) :\s+(?P<type>[^()]+)\)")
_STATEMENT_START = re.compile(r"^(?=\S)", re.MULTILINE)


def without_cast_types(text: str) -> str:
    """As Lean prints it elsewhere."""
    return _thinned(text, kept=None)


def with_first_cast_types(text: str) -> str:
    """Each hypothesis and target tells each type once."""
    if "(↑" not in text:
        return text
    return "".join(_thinned(statement, kept=set()) for statement in _STATEMENT_START.split(text))


def _thinned(text: str, kept: set[str] | None) -> str:
    def shown(cast: re.Match[str]) -> str:
        if kept is None or cast["type"] in kept:
            return f"↑{_thinned(cast['term'], kept)}"
        kept.add(cast["type"])
        return f"(↑{_thinned(cast['term'], kept)} : {cast['type']})"

    return _CAST.sub(shown, text)
