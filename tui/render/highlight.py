"""Colouring Lean, goals and diffs. Comments and literals are found by the lexer that finds each `sorry`."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pygments.lexers.lean import Lean4Lexer  # type: ignore[attr-defined]
from rich.text import Text

from coprover.agent.text.visible import visible
from coprover.lean.text.diffs import unified_diff
from coprover.lean.text.lexer import code_only
from coprover.lean.validator.records import Code
from coprover.tui.render.text import gist, line, lines

_TACTICS = """
    abel aesop all_goals and_intros any_goals apply apply_fun assumption bound bv_decide bv_omega by_cases by_contra
    case cases change choose clear congr constructor contradiction contrapose conv convert decide dsimp exact
    exact_mod_cast exfalso exists ext field_simp fin_cases first fun_cases fun_induction fun_prop funext gcongr
    generalize grind induction injection interval_cases intro intros left linarith linear_combination native_decide
    next nlinarith norm_cast norm_num nth_rewrite obtain omega positivity push_cast push_neg rcases refine rename_i
    repeat revert rewrite rfl right ring ring_nf rintro rw rwa simp simp_all simp_rw simpa specialize split split_ifs
    subst symm tauto trans trivial try unfold use wlog
"""
_MORE_KEYWORDS = "at calc decreasing_by generalizing lemma only suffices termination_by using where"
_WORDS = (
    dict.fromkeys(_TACTICS.split(), "tactic")
    | dict.fromkeys((*Lean4Lexer.keywords1, *Lean4Lexer.keywords2, *_MORE_KEYWORDS.split()), "keyword")
    | dict.fromkeys(Lean4Lexer.keywords3, "symbol")
    | dict.fromkeys(("sorry", "admit"), "sorry")
)
_NAMING = {"theorem", "lemma", "def", "abbrev", "structure", "class", "inductive", "opaque", "axiom"}
_TOKEN = re.compile(r"""(?P<literal>"_*|\d[\w.]*)|(?P<word>#?[^\W\d][\w'!?.]*)|(?P<symbol>:=|=>|<;>|[∀∃→↔∧∨¬⊢↦·|])""")
_COLOURED_COLUMNS = 2000


@lru_cache(maxsize=1024)
def _spans(row: str, code: str) -> list[tuple[str, int, int]]:
    spans, previous = [], ""
    for token in _TOKEN.finditer(code):
        named = "strong" if previous in _NAMING else _WORDS.get(token[0].removesuffix("?"))
        if style := named if token.lastgroup == "word" else token.lastgroup:
            spans.append((style, *token.span()))
        previous = token[0]
    return spans + [("aside", *gap.span()) for gap in re.finditer(" +", code) if row[gap.start() : gap.end()].strip()]


def lean_line(row: str, code: str | None = None) -> Text:
    """One line, coloured. `code` is the same line of `code_only(file)`, which knows of earlier comments."""
    text = Text(visible(row), end="", no_wrap=True)
    row = row[:_COLOURED_COLUMNS]
    for span in _spans(row, _code_of(row) if code is None else code[:_COLOURED_COLUMNS]):
        text.stylize(*span)
    return text


def lean_lines(source: str, indent: str = "") -> list[Text]:
    source = source.expandtabs(2)
    pairs = zip(source.split("\n"), _code_of(source).split("\n"), strict=False)
    return [line(indent, lean_line(row, code)) for row, code in pairs]


def code_lines(source: str) -> list[str]:
    """The lines of `code_only(source)`, one for each of `source`, although a literal may hide line ends."""
    code = _code_of(source)
    rows = code.split("\n")
    if len(rows) == source.count("\n") + 1:
        return rows
    return [code[slice(*row.span())] for row in re.finditer(r"^.*$", source, re.MULTILINE)]


def goal_lines(goal: str, before: str | None = None, target_first: bool = False) -> list[Text]:
    """A goal, coloured. With `before`, what is new is marked and what is gone is listed."""
    entries, earlier = _entries(goal), _entries(before or goal)
    names = {name for entry in entries for name, _ in _facts(entry)}
    known = [fact for entry in earlier for fact in _facts(entry)]
    gone = [line(("- ", "bad"), (gist(name + rest), "gone")) for name, rest in known if name not in (*names, "case")]
    shown = []
    for entry in sorted(entries, key=lambda entry: target_first and _names(entry) not in ("case", "⊢")):
        new = not entry.startswith("case ") and any(fact not in known for fact in _facts(entry))
        for number, row in enumerate(entry.split("\n")):
            text = lean_line(row)
            if not number:
                text.stylize("muted" if row.startswith("case ") else "person.strong", 0, len(_names(entry)))
            if new:
                text.stylize("added")
            shown.append(line(("+ " if new else "  ", "good"), text))
    return shown + gone


def diff_lines(old: str, new: str, context: int = 2, lean: bool = True) -> list[Text]:
    if old.endswith("\n") and new.endswith("\n"):
        old, new = old[:-1], new[:-1]
    shown = []
    for row in filter(None, unified_diff(old, new, context).split("\n")):
        if place := re.match(r"@@ \S+ \+(\d+)", row):
            shown.append(line((f"line {place[1]}", "muted")))
            continue
        body = lean_line(row[1:].expandtabs(2)) if lean else row[1:]
        text = line((f"{row[0]} ", "bad" if row[0] == "-" else "good"), body)
        if row[0] != " ":
            text.stylize("removed" if row[0] == "-" else "added")
        shown.append(text)
    return shown


def prose_lines(prose: str) -> list[Text]:
    """A model's Markdown, with every character kept. Headings and code only get a colour."""
    shown, fenced = [], False
    for row in prose.expandtabs(2).split("\n"):
        if row.lstrip().startswith("```"):
            fenced = not fenced
            shown.append(line((row, "muted")))
        elif fenced:
            shown.append(lean_line(row))
        else:
            shown.append(line((row, "heading" if re.match(r"#+ ", row) else "")))
            shown[-1].highlight_regex(r"`[^`]+`", "symbol")
    return shown


def code_listing(code: Iterable[Code]) -> list[Text]:
    """The model's code that the person is asked to allow, with an empty line before each piece."""
    return [row for piece in code for row in (line(), *lines(piece.listing))]


def _code_of(source: str) -> str:
    # The lexer's small cache is for whole files, so lines and snippets go around it.
    return code_only.__wrapped__(source)


def _entries(goal: str) -> list[str]:
    """Each hypothesis and the target, with their further lines."""
    return re.split(r"\n(?=\S)", goal.expandtabs(2))


def _facts(entry: str) -> list[tuple[str, str]]:
    """Each name with its type. `a b : Nat` is two, so that regrouping hypotheses does not look like a change."""
    names = _names(entry)
    return [(name, entry[len(names) :]) for name in names.split()]


def _names(entry: str) -> str:
    return "⊢" if entry.startswith("⊢") else "case" if entry.startswith("case ") else entry.partition(" :")[0]
