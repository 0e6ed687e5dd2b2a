"""Mathlib's tactics, by the form of the goal. One that is not imported fails at once."""

import re
from collections.abc import Iterator

_ORDER = re.compile(r"[<≤>≥]")
_ARITHMETIC = re.compile(r"[+*^/]| - |⁻¹")
_NONLINEAR = re.compile(r"[*^/]")
_NUMBERS = re.compile(r"^([^:\n]+) : [ℝℚℤ]$", re.MULTILINE)
_DEFINED = re.compile(r"\b[A-Z][\w.]{3,}")
_FACTS = re.compile(r"^([\w']+) : .*[=<≤∈↔∣⊆]", re.MULTILINE)


def quick(goal: str) -> Iterator[str]:
    """Those that decide a kind of goal, and give up soon on any other."""
    context, _, target = goal.rpartition("⊢")
    intros = "intros; " if re.search("[∀→]", target) else ""
    if _ARITHMETIC.search(target) or re.search(r"\d", target):
        yield f"{intros}norm_num"
    if " = " in target and _ARITHMETIC.search(target):
        yield f"{intros}ring1"
        if "/" in target or "⁻¹" in target:
            yield from (f"{intros}field_simp", f"{intros}field_simp; ring1")
    if re.search(r"\b0 [<≤]|[>≥≠] 0\b", target):
        yield f"{intros}positivity"
    if _ORDER.search(target) or (_ORDER.search(context) and re.search("=|False", target)):
        yield f"{intros}linarith"
    if _ORDER.search(target) or "⊆" in target:
        yield f"{intros}gcongr"
    if "↑" in goal:
        yield from ("norm_cast", "assumption_mod_cast", "push_cast; ring1")
    if re.search("[∧∨↔¬]", target):
        yield "tauto"


def searching(goal: str) -> Iterator[str]:
    context, _, target = goal.rpartition("⊢")
    intros = "intros; " if re.search("[∀→]", target) else ""
    numbers = [name for names in _NUMBERS.findall(context) for name in names.split() if "✝" not in name][:3]
    if (_ORDER.search(goal) or numbers) and _NONLINEAR.search(goal):
        yield f"{intros}nlinarith"
        pairs = [f"({a} {sign} {b})" for n, a in enumerate(numbers) for b in numbers[n + 1 :] for sign in "-+"]
        if squares := pairs or [f"({name} {sign} 1)" for name in numbers for sign in "-+"]:
            yield f"{intros}nlinarith [{', '.join(f'sq_nonneg {square}' for square in squares)}]"
    yield "aesop"


def after_a_step(goal: str) -> Iterator[str]:
    context, _, target = goal.rpartition("⊢")
    yield from (f"simpa using {name}" for name in _FACTS.findall(context)[-2:])
    yield from (f"simp_all [{name}]" for name in list(dict.fromkeys(_DEFINED.findall(target)))[:2])
    if " = " in target:
        yield from ("ext <;> simp_all", "ext <;> grind", "congr 1 <;> simp_all")
    if _ORDER.search(target):
        yield "gcongr <;> first | assumption | positivity | linarith"
