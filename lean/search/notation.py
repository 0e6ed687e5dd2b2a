"""Lean's and Mathlib's notation: how tightly each symbol binds, and the word that stands for it in names."""

# Each row is a precedence, the side on which its operators group, and pairs of symbol and word.
_INFIX_ROWS = """
5 right : of := of // subtype => fun
10 right <| app $ app
20 right ↔ iff
25 right → imp ≃ equiv ↪ embedding ⟶ hom ⥤ functor ≅ iso →+ hom →* hom →+* hom ≃+ equiv ≃* equiv ≃+* equiv
30 right ∨ or ⊕ sum
30 left || or
33 left ^^ xor
35 right ∧ and × prod
35 left && and
50 left = eq ≠ ne < lt ≤ le > lt ≥ le == beq ∈ mem ∉ mem ⊆ subset ⊂ ssubset ⊇ subset ∣ dvd ≡ modEq ≍ heq ≈ equiv
50 left ~ perm <+ sublist <+: prefix <:+ suffix <:+: infix <+~ subperm ⋖ covBy =O isBigO =o isLittleO
55 left >>= bind ||| or
58 left ^^^ xor
60 left &&& and <*> seq <|> orElse
65 left + add - sub ++ append ∪ union
67 right :: cons
68 left ⊔ sup
69 left ⊓ inf
70 left * mul / div % mod ∩ inter \\ sdiff ⧸ quotient /. divInt
73 right • smul +ᵥ vadd
75 left <<< shiftLeft >>> shiftRight
80 right ^ pow '' image ⁻¹' preimage ≫ comp ×ˢ prod ⊗ tensor
90 right ∘ comp
100 right <$> map
"""
_ROWS = [row.split() for row in _INFIX_ROWS.strip().splitlines()]

INFIX = {symbol: (int(row[0]), int(row[0]) + (row[1] == "left")) for row in _ROWS for symbol in row[2::2]}
"""For each operator, its own precedence and the least that its right operand may have."""
UNKNOWN_INFIX = (65, 66)
ARGUMENT = 1000
PREFIX = {"¬": 40, "!": 40, "-": 75, "~~~": 100, "√": 100}
POSTFIX = {"⁻¹", "ᶜ", "ᵀ", "ᴴ", "ˣ", "!"}
BINDERS = dict.fromkeys(["∀", "∃", "∃!", "fun", "Π", "Σ", "∀ᶠ", "∃ᶠ", "∀ᵐ"], 6)
BINDERS |= dict.fromkeys(["⋃", "⋂", "⨆", "⨅", "∫", "∫⁻"], 60) | dict.fromkeys(["∑", "∏", "∑'", "∏'"], 67)
BRACKETS = {"(": ")", "[": "]", "#[": "]", "#v[": "]", "{": "}", "⟨": "⟩", "⦃": "⦄", "⌊": "⌋", "⌈": "⌉", "⟪": "⟫"}
BRACKETS |= {"⁅": "⁆", "⟦": "⟧", "|": "|", "‖": "‖"}
RELATIONS = {symbol for symbol, (level, _) in INFIX.items() if level == 50} | {"↔", "→", "∧", "∨", "¬", "∀", "∃"}

_SPELLING_PAIRS = """
-> → <-> ↔ <=> ↔ ==> → ⇒ → ⇔ ↔ <= ≤ >= ≥ != ≠ ** ^ /\\ ∧ \\/ ∨ ↦ => λ fun forall ∀ exists ∃ − - |- ⊢ bif if
ℕ Nat ℤ Int ℚ Rat ℝ Real ℂ Complex π Real.pi 𝓝 nhds
"""
SPELLINGS = dict(zip(_SPELLING_PAIRS.split()[::2], _SPELLING_PAIRS.split()[1::2], strict=True))
"""Other ways to write the same thing."""

_LATEX_PAIRS = """
le ≤ leq ≤ ge ≥ geq ≥ lt < gt > ne ≠ neq ≠ cdot * times * mid ∣ bmod % mod % to → implies → Rightarrow → iff ↔ in ∈
notin ∉ subseteq ⊆ cup ∪ cap ∩ land ∧ wedge ∧ lor ∨ vee ∨ neg ¬ lnot ¬ sum ∑ prod ∏ sqrt √ circ ∘ mathbb{N} Nat
mathbb{Z} Int mathbb{Q} Rat mathbb{R} Real mathbb{C} Complex
"""
LATEX = dict(zip(_LATEX_PAIRS.split()[::2], _LATEX_PAIRS.split()[1::2], strict=True))

_OTHER_WORDS = """
¬ not !· not -· neg ~~~ not √ sqrt ⁻¹ inv ᶜ compl ᵀ transpose ᴴ conjTranspose ˣ units ↑ cast ∀ forall ∃ exists
∃! existsUnique ∀ᶠ eventually ∃ᶠ frequently ∀ᵐ ae ⋃ iUnion ⋂ iInter ⨆ iSup ⨅ iInf ∫ integral ∫⁻ lintegral ∑ sum ∏ prod
∑' tsum ∏' tprod [] nil #[] empty #v[] empty ∅ empty ⊤ top ⊥ bot ∞ top |·| abs ‖·‖ norm ⌊·⌋ floor ⌈·⌉ ceil
⟪·⟫ inner ⁅·⁆ lie ·[·] getElem ·[·]? getElem ·[·]! getElem [·] singleton #[·] singleton if ite 0 zero 1 one 2 two
3 three 4 four {·} singleton {,} pair ⋃₀ sUnion ⋂₀ sInter ⁺ posPart ⁻ negPart ⅟ invOf |·|ₘ mabs ^[·] iterate
"""
SYMBOL_WORDS = {symbol: word for row in _ROWS[2:] for symbol, word in zip(row[2::2], row[3::2], strict=True)}
SYMBOL_WORDS |= dict(zip(_OTHER_WORDS.split()[::2], _OTHER_WORDS.split()[1::2], strict=True))
