"""Reading printed statements and typed formulas into trees, without Lean.

Queries and statements pass through the same parser, so notation that it does not know still compares equal to itself.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from coprover.lean.search.notation import (
    ARGUMENT,
    BINDERS,
    BRACKETS,
    INFIX,
    POSTFIX,
    PREFIX,
    RELATIONS,
    SPELLINGS,
    UNKNOWN_INFIX,
)

Tree: TypeAlias = tuple[Any, ...]
"""A head, then its arguments' trees. The head of `xs.map f` is `.map`, and that of a variable starts with `?`."""

HOLE: Tree = ("_",)
MAX_DEPTH = 60

_NOT_IN_NAMES = "ᶜᵀᴴˣ¹²³λΠΣ"
_PART = rf"(?:«[^»]*»|[^\W\d{_NOT_IN_NAMES}](?:[^\W{_NOT_IN_NAMES}]|['!?](?!=)|✝[¹²³⁰-⁹]*)*)"
_SYMBOLS = {*INFIX, *PREFIX, *POSTFIX, *BINDERS, *BRACKETS, *SPELLINGS, "]?", "]!", "]'", "|>.", "..."}
_LONG_SYMBOLS = sorted((s for s in _SYMBOLS if len(s) > 1 and not s.isalpha()), key=lambda s: (-len(s), s))
_TOKEN = re.compile(
    rf"""(\s*)(?:([?.]?{_PART}(?:\.(?:{_PART}|\d+))*|(?<=[)\]])\.\d+)
    |(\d+(?:\.\d+)?|"(?:[^"\\]|\\.)*"|'.'|{"|".join(map(re.escape, _LONG_SYMBOLS))}|\S[ₐ-ₜᵃ-ᵛᶠ₊]*))""",
    re.VERBOSE,
)
_VARIABLE = re.compile(r"(?:[^\W\d]|[a-z]s(?<!is)|[a-z]ss|acc|init|arr|lst|idx)[\d₀-₉']*")
_CLOSERS = {*BRACKETS.values(), "]?", "]!", "]'", "⌋₊", "⌉₊", "‖₊"} - {"|", "‖"}
_STOPS = _CLOSERS | {",", "then", "else", "with", "in", "", "close"}


class BadFormula(Exception):
    pass


@dataclass(frozen=True)
class Statement:
    conclusion: Tree
    premises: tuple[Tree, ...] = ()
    """The types of all binders, and whatever stands before a top-level arrow."""
    hypotheses: tuple[Tree, ...] = ()
    """Those of the premises that look like propositions."""


def last_part(head: str) -> str:
    """A name's last part: `List.map`, `.map` and `map` are all `map`."""
    return head.rpartition(".")[2] if head[-1] != "." else head


def is_variable(tree: Tree) -> bool:
    return bool(tree[0][0] == "?" or tree[0] == "_")


def subtrees(tree: Tree) -> Iterator[Tree]:
    waiting = [tree]
    while waiting:
        tree = waiting.pop()
        yield tree
        waiting += tree[:0:-1]


def parse_formula(text: str) -> Tree:
    """What a person typed. Short names are variables."""
    parser = _Parser(text, None)
    tree = parser.term(0)
    if parser.peek():
        parser.fault(f"unexpected `{parser.peek()}`")
    if parser.faults:
        raise BadFormula(parser.faults[0])
    return tree


def guess_statement(text: str) -> Statement:
    """What a person typed, with or without binders and a colon before it. It makes the best of a mistake."""
    parser = _Parser(text, None)
    binders = parser.binders()
    return parser.statement(binders) if parser.peek() == ":" else _Parser(text, None).statement([])


@lru_cache(maxsize=2048)
def parse_signature(signature: str) -> Statement:
    """The statement in what follows a name: binders, a colon and a type."""
    parser = _Parser(signature, set())
    return parser.statement(parser.binders())


def split_arrows(tree: Tree) -> Statement:
    premises: list[Tree] = []
    while tree[0] in ("→", "∀") and len(tree) > 1:
        premises += tree[1:-1]
        tree = tree[-1]
    return Statement(tree, tuple(premises), tuple(premises))


def _infix(symbol: str, left: Tree, right: Tree) -> Tree:
    match symbol:
        case ">" | "≥" | "⊇":
            return ({">": "<", "≥": "≤", "⊇": "⊆"}[symbol], right, left)
        case "∉":
            return ("¬", ("∈", left, right))
        case "<|" | "$":
            return (*left, right)
    return (symbol, left, right)


class _Parser:
    def __init__(self, text: str, bound: set[str] | None) -> None:
        self.guesses_variables = bound is None
        self.bound = bound or set()
        self.faults: list[str] = []
        self.at = self.depth = 0
        found = [*_TOKEN.findall(text), (" ", "", ""), (" ", "", "")]
        self.spaced = [bool(space) for space, _, _ in found]
        self.is_name = [bool(name) for _, name, _ in found]
        self.tokens = [SPELLINGS.get(name or symbol, name or symbol) for _, name, symbol in found]
        if "|" in text or "‖" in text:
            self._tell_bars_apart()

    def _tell_bars_apart(self) -> None:
        """A bar opens if it touches what follows, closes if it touches what precedes, and otherwise divides."""
        opened = 0
        for i, token in enumerate(self.tokens):
            if token[:1] == "‖" or token == "|":
                if opened and not self.spaced[i] and self.tokens[i - 1] not in (*BRACKETS, *INFIX):
                    self.tokens[i], opened = "close", opened - 1
                elif self.spaced[i + 1] or not (i == 0 or self.spaced[i] or self.tokens[i - 1] in (*BRACKETS, *INFIX)):
                    self.tokens[i] = "∣" if self.guesses_variables and "{" not in self.tokens[:i] else "//"
                else:
                    opened += 1

    def fault(self, cause: str) -> None:
        self.faults.append(cause)

    def peek(self) -> str:
        return self.tokens[self.at]

    def skip(self, token: str) -> bool:
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def binders(self) -> list[tuple[str, Tree]]:
        """Groups such as `(x y : T)` and `[C α]`, as one pair of name and type for each name."""
        found = []
        while (opener := self.peek()) in ("(", "{", "[", "⦃"):
            self.at = end = self.at + 1
            while self.is_name[end]:
                end += 1
            names = [""]
            if self.tokens[end] == ":":
                names, self.at = self.tokens[self.at : end], end + 1
                self.bound.update(names)
            kind = self.sequence(BRACKETS[opener], "(·)")
            found += [(name, kind[1] if kind[0] == ":=" else kind) for name in names]
        return found

    def statement(self, binders: list[tuple[str, Tree]]) -> Statement:
        self.skip(":")
        rest = split_arrows(self.sequence("", "(·)"))
        hypotheses = [kind for name, kind in binders if self._is_hypothesis(name, kind)]
        premises = (*(kind for _, kind in binders), *rest.premises)
        return Statement(rest.conclusion, premises, (*hypotheses, *rest.premises))

    def _is_hypothesis(self, name: str, kind: Tree) -> bool:
        if kind[0] in RELATIONS - {"→"} or name[:1] in ("h", "H"):
            return True
        # A variable would come again.
        return bool(name) and len(kind) > 1 and sum(token.partition(".")[0] == name for token in self.tokens) == 1

    def sequence(self, closer: str, head: str) -> Tree:
        """The terms up to and including `closer`. Parentheses around one term leave no trace."""
        items = []
        while (token := self.peek()) and token not in _CLOSERS and token != closer:
            if token in _STOPS:
                self.at += 1
            else:
                items.append(self.term(0))
        if closer:
            if token[:1] != closer[0]:
                self.fault("a bracket is not closed")
            self.at += bool(token)
        if len(items) == 1 and head == "(·)":
            return items[0]
        return (head if len(items) == 1 else head.replace("·", "," if items else ""), *items)

    def term(self, least: int) -> Tree:
        if self.depth > MAX_DEPTH:
            self.fault("it is nested too deeply")
            self.at = len(self.tokens) - 2
            return HOLE
        self.depth += 1
        tree = self._operand()
        while (token := self.tokens[self.at]) not in _STOPS:
            if token in INFIX:
                if INFIX[token][0] < least:
                    break
                self.at += 1
                tree = _infix(token, tree, self.term(INFIX[token][1]))
            elif not self.spaced[self.at] and (suffixed := self._suffix(tree, token)):
                tree = suffixed
            elif least >= ARGUMENT:
                break
            elif token == "|>.":
                self.at += 2 if self.is_name[self.at + 1] else 1
                tree = (f".{self.tokens[self.at - 1]}", tree)
            elif token == "!" and (self.spaced[self.at + 1] or self.tokens[self.at + 1] in _STOPS):
                self.at += 1
                tree = (".factorial", tree)
            elif self._is_unknown_infix(token):
                if UNKNOWN_INFIX[0] < least:
                    break
                self.at += 1
                tree = (token, tree, self.term(UNKNOWN_INFIX[1]))
            else:
                tree = (*tree, self.term(ARGUMENT))
        self.depth -= 1
        return tree

    def _is_unknown_infix(self, token: str) -> bool:
        if self.is_name[self.at] or token[0].isalnum() or token in BINDERS or token in BRACKETS:
            return False
        following = self.tokens[self.at + 1]
        is_constant = token in "⊤⊥∅∞⋯·" or token[0] in "'\""
        return self.spaced[self.at + 1] and not is_constant and following not in _STOPS and following not in INFIX

    def _suffix(self, tree: Tree, token: str) -> Tree | None:
        if token[0] == "." and self.is_name[self.at]:
            self.at += 1
            for field in token[1:].split("."):
                tree = (f".{field}", tree)
            return tree
        if token == "[":
            self.at += 1
            index = self.sequence("]", "(·)")
            closer = self.tokens[self.at - 1]
            if closer == "]'":
                self.term(ARGUMENT)
            return ("·[·" + closer.rstrip("'"), tree, index)
        if token in POSTFIX:
            self.at += 1
            return (".factorial" if token == "!" else token, tree)
        if token in ("²", "³"):
            self.at += 1
            return ("^", tree, ("2" if token == "²" else "3",))
        return None

    def _operand(self) -> Tree:
        token, is_name = self.tokens[self.at], self.is_name[self.at]
        if token in _STOPS:
            self.fault(f"a term is missing before `{token}`" if token else "a term is missing at the end")
            return HOLE
        self.at += 1
        if token in BINDERS:
            return self._binding(token)
        if token == "if":
            condition = self.term(0)
            branches = [self.term(6) for word in ("then", "else") if self.skip(word)]
            return ("if", condition[2] if condition[0] == ":" and len(condition) > 2 else condition, *branches)
        if is_name:
            return self._name(token)
        if token in BRACKETS:
            return self.sequence("close" if token in "|‖" else BRACKETS[token], f"{token}·{BRACKETS[token]}")
        if token in PREFIX:
            operand = self.term(PREFIX[token])
            if token == "¬" and operand[0] == "=":
                return ("≠", *operand[1:])
            return (f"{token}·" if token in "-!" else token, operand)
        if token in INFIX:
            self.fault(f"a term is missing before `{token}`")
        elif token in "↑⇑↥" or (token in "#@" and self.peek() not in _STOPS):
            return (token, self.term(ARGUMENT))
        return HOLE if token in "?·⋯" else (token,)

    def _name(self, name: str) -> Tree:
        first, *fields = name.split(".")
        if first == "_":
            tree = HOLE
        elif first[:1] == "?":
            tree = HOLE if first == "?_" else (first,)
        elif first in self.bound or (
            self.guesses_variables and (_VARIABLE.fullmatch(first) or (fields and first[:1].islower()))
        ):
            tree = (f"?{first}",)
        else:
            return (name,)
        for field in fields:
            tree = (f".{field}", tree)
        return tree

    def _binding(self, binder: str) -> Tree:
        """Bound variables' types are dropped, and `∀ x ∈ s, p` is `∀ x, x ∈ s → p`."""
        conditions, variable = [], HOLE
        while True:
            conditions += [kind for _, kind in self.binders() if kind[0] in RELATIONS - {"→"}]
            if not self.is_name[self.at] or self.peek() in _STOPS:
                break
            self.bound.add(self.peek())
            variable = self._name(self.peek())
            self.at += 1
        if (relation := self.peek()) not in (",", "=>", ""):
            self.at += relation in INFIX or relation == "in"
            domain = self.term(6)
            if relation != ":":
                conditions.append(_infix(relation if relation in INFIX else "∈", variable, domain))
        if not (self.skip(",") or self.skip("=>")):
            self.fault(f"`{binder}` needs its variables, a comma and a body")
        body = self.term(BINDERS[binder])
        if binder not in ("∀", "∃"):
            return (binder, *(condition[-1] for condition in conditions if len(condition) > 1), body)
        for condition in reversed(conditions):
            body = ("→" if binder == "∀" else "∧", condition, body)
        return (binder, body)
