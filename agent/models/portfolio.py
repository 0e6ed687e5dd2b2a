"""The tactics that the model-free prover tries on a goal: Lean's own automation, after at most one split."""

import re
from collections.abc import Collection, Iterator, Sequence

from coprover.agent.models import portfolio_mathlib
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import NAME, code_only
from coprover.lean.text.scanner import Declaration, body_start, declarations

MOST_LEMMAS = 8
MOST_SPLITS = 3
_BINDERS = re.compile(r"^([^:\n⊢]+?) :\s+(\S+)", re.MULTILINE)
_QUANTIFIED = re.compile(r"[({]([^:(){}]+) : ([^\s(){}]+)[^(){}]*[)}]")
_NOTION = re.compile(r"\w{3,}|[^\w\s(){}\[\]:,.=→✝]")
_INDUCTIVE = {"Nat", "ℕ", "List", "Option", "Bool"}


def candidates(
    text: str, owner: Declaration, goal: str, hints: Sequence[str], banned: Collection[str], may_search: bool
) -> Iterator[str]:
    """Cheapest first, after what the person suggests. `banned` are the theorems that a proof may not use."""
    earlier = [found for found in declarations(text) if found.start < owner.start and found.name]
    definitions = _definitions_behind(goal, text, earlier)
    unfold = [_as_written(found.name, owner) for found in definitions]
    theorems = [found for found in earlier if found.kind in ("theorem", "lemma") and found.name not in banned]
    lemmas = [_as_written(found.name, owner) for found in _by_relevance(theorems, text, goal, definitions)]
    hinted = [name for hint in hints for name in _lemma_names(hint, lemmas)]
    fact_lists = [[*unfold, *hinted], *([*unfold, name] for name in hinted), unfold, [*unfold, *lemmas[-MOST_LEMMAS:]]]
    # With no pattern to stop it, `simp` would unfold such a definition for ever.
    endless = {_as_written(d.name, owner) for d in definitions if _recurses(text, d) and "|" not in _code(text, d)}
    closers = list(dict.fromkeys(closer for facts in fact_lists for closer in _closers(facts, endless)))

    for hint in reversed(hints):
        for tactic in _tactics_in(hint):
            yield tactic
            if "\n" not in tactic:
                yield from (f"({tactic}) <;> {closer}" for closer in closers)
    has_more = any(name.partition(".")[0] not in ("Init", "Std", "Lean") for name in parse_header(text).imports)
    # Only a trial tells what a search has found, and that is what belongs in the file.
    search = ["exact?"] if may_search else []
    if has_more:
        plain = _closers(unfold, endless)[:2]
        yield from ("rfl", "omega", "simp", *portfolio_mathlib.quick(goal), "decide", "simp_all", "grind", *plain)
        yield from (*portfolio_mathlib.searching(goal), *search, *portfolio_mathlib.after_a_step(goal))
        # Under a large library each of these is slow, and seldom right for a goal that is about the library alone.
        yield from (closer for closer in closers if "<;>" not in closer)
        closers = closers if definitions or hinted else plain
    else:
        yield from ("omega", "decide", *closers)
    inductives = _INDUCTIVE | {_short(found.name) for found in earlier if found.kind == "inductive"}
    for split in _splits(goal, text, definitions, owner, inductives):
        yield from (f"{split} <;> {closer}" for closer in closers)
    yield from search


def _by_relevance(theorems: list[Declaration], text: str, goal: str, behind: list[Declaration]) -> list[Declaration]:
    """Last come those whose statements share the most words and signs with the goal, and of those the latest."""
    wanted = {*_NOTION.findall(goal), *(_short(found.name) for found in behind)}

    def shared(found: Declaration) -> int:
        return len(wanted.intersection(_NOTION.findall(text, found.keyword_end, body_start(text, found) or found.stop)))

    return sorted(theorems, key=shared) if len(theorems) > MOST_LEMMAS else theorems


def _closers(facts: list[str], not_for_simp: set[str]) -> list[str]:
    def using(tactic: str, names: list[str]) -> str:
        return f"{tactic} [{', '.join(dict.fromkeys(names))}]" if names else tactic

    simp = using("simp_all", [name for name in facts if name not in not_for_simp])
    return [using("grind", facts), simp, f"{simp} <;> grind"]


def _splits(
    goal: str, text: str, definitions: list[Declaration], owner: Declaration, inductives: set[str]
) -> Iterator[str]:
    context, _, target = goal.rpartition("⊢")
    quantified = _QUANTIFIED.findall(target.partition(",")[0]) if target.strip().startswith("∀") else []
    introduced = [name for names, _ in quantified for name in names.split()]
    intro = f"intro {' '.join(introduced)}; " if introduced else ""
    typed = [(name, kind) for names, kind in (*_BINDERS.findall(context), *quantified) for name in names.split()]
    variables = [name for name, _ in typed if re.fullmatch(NAME, name)]

    for found in definitions:
        call = re.search(rf"(?<!\w){re.escape(_short(found.name))}((?: [\w']+)+)", target)
        if call and _recurses(text, found):
            arguments = call[1] if set(call[1].split()) <= set(variables) else ""
            yield f"{intro}fun_induction {_as_written(found.name, owner)}{arguments}"
    splittable = [name for name, kind in typed if name in variables and _short(kind) in inductives][:MOST_SPLITS]
    for name in splittable:
        yield f"{intro}induction {name}"
        if others := [other for other in splittable if other != name]:
            yield f"{intro}induction {name} generalizing {' '.join(others)}"
    for name in splittable:
        yield f"{intro}cases {name}"


def _definitions_behind(goal: str, text: str, earlier: list[Declaration]) -> list[Declaration]:
    """The file's definitions that the goal mentions, and those that they mention in turn."""
    mentioned, found = set(re.findall(r"[\w'!?]+", goal)), []
    for declaration in reversed(earlier):
        if declaration.kind in ("def", "abbrev") and _short(declaration.name) in mentioned:
            found.append(declaration)
            mentioned.update(_words(text, declaration))
    return found


def _tactics_in(hint: str) -> list[str]:
    """What the hint has in backticks, or else all of it."""
    pieces = re.findall(r"`+(?:lean\n)?([^`]+)`+", hint) or [hint]
    return [piece.strip().removeprefix("by ") for piece in pieces if not re.search(r"\b(sorry|admit)\b", piece)]


def _lemma_names(hint: str, known: list[str]) -> list[str]:
    tactic_words = {"simp_all", "fun_induction", "fun_cases", "by_cases", "norm_num", "exact_mod_cast", "bv_omega"}
    names = [name for name in re.findall(NAME, hint) if name in known or re.search(r"[._]", name)]
    return [name for name in names if name not in tactic_words][:MOST_LEMMAS]


def _recurses(text: str, definition: Declaration) -> bool:
    """Whether the definition calls itself. `left.size` calls `Tree.size`, and `List.size` does not."""
    namesakes = re.findall(
        rf"((?:[A-Z]\w*\.)*)\b{re.escape(_short(definition.name))}(?![\w'!?])", _code(text, definition)
    )
    return sum(definition.name.endswith(prefix + _short(definition.name)) for prefix in namesakes) > 1


def _words(text: str, declaration: Declaration) -> list[str]:
    return re.findall(r"[\w'!?]+", _code(text, declaration))


def _code(text: str, declaration: Declaration) -> str:
    return code_only(text)[declaration.keyword_end : declaration.stop]


def _short(name: str) -> str:
    return name.rpartition(".")[2]


def _as_written(name: str, owner: Declaration) -> str:
    namespace = owner.name.rpartition(".")[0]
    return name.removeprefix(f"{namespace}.") if namespace else name
