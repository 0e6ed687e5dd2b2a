"""A request as a test wants to read it, whichever API it came through."""

from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

from pydantic_core import from_json, to_json


class Violation(Exception):
    """The real service would answer this request with a 400."""


def require(condition, rule):
    if not condition:
        raise Violation(rule)


@dataclass
class Request:
    dialect: str
    body: dict[str, Any] = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    """With names in lower case."""
    number: int = 0
    """Its place among the server's requests, from 1."""
    system: str = ""
    tools: list[str] = field(default_factory=list)
    entries: list[tuple[str, str]] = field(default_factory=list)
    """The conversation in order, as ("text" | "result" | "said" | "call", its text)."""
    turn: int = 0
    """How many replies the conversation holds."""
    usage: dict[str, int] = field(default_factory=dict)
    """The tokens that the server counted, named as in `Usage`."""
    prefixes: list[tuple[int, int]] = field(default_factory=list, repr=False)
    """For each block, a digest and a token count of everything up to its end."""
    breakpoints: dict[int, int] = field(default_factory=dict, repr=False)
    """Seconds of cache lifetime, by block."""

    @property
    def model(self):
        return self.body["model"]

    @property
    def texts(self):
        """Everything in the user's seat but tool results."""
        return [text for kind, text in self.entries if kind == "text"]

    @property
    def results(self):
        return [text for kind, text in self.entries if kind == "result"]

    @property
    def last_result(self):
        return next(reversed(self.results), None)

    @property
    def text(self):
        return "\n".join([self.system, *(text for _, text in self.entries)])

    @property
    def digest(self):
        return self.prefixes[-1][0] if self.prefixes else 0

    @property
    def tokens(self):
        return self.prefixes[-1][1] if self.prefixes else 0

    def extends(self, earlier):
        """Whether this begins with all of `earlier`, byte for byte but for cache markers."""
        return self.prefixes[: len(earlier.prefixes)] == earlier.prefixes

    def add_block(self, block, lifetime=None):
        data = to_json(block)
        digest, tokens = self.prefixes[-1] if self.prefixes else (0, 0)
        self.prefixes.append((crc32(data, digest), tokens + len(data) // 4))
        if lifetime:
            self.breakpoints[len(self.prefixes) - 1] = lifetime


def require_object(arguments):
    """Local servers parse the arguments of earlier calls."""
    try:
        require(isinstance(from_json(arguments), dict), "arguments must be an object")
    except ValueError as error:
        raise Violation("Failed to parse tool call arguments as JSON") from error


def seal(*parts):
    """Stands for a provider's signature over these parts."""
    return f"sealed-{crc32(to_json(parts)):08x}"


def without(block, key):
    return {name: value for name, value in block.items() if name != key} if key in block else block


def only_fields(value, known, where):
    unknown = value.keys() - known
    require(not unknown, f"{where}: Extra inputs are not permitted: {', '.join(sorted(unknown))}")
