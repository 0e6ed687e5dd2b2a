"""Lean texts of any size, for the benchmarks."""


def own_file(lines: int) -> str:
    """Definitions and short proofs of the kinds that a model writes, and last an open theorem."""
    blocks = [
        f"""def walk{n} : Nat → Nat
  | 0 => {n}
  | k + 1 => walk{n} k + 2

/-- The walk moves by two at each step. -/
theorem walk{n}_eq (k : Nat) : walk{n} k = {n} + 2 * k := by
  induction k with
  | zero => simp [walk{n}]
  | succ k ih =>
    rw [walk{n}, ih]
    omega

theorem walk{n}_mono {{a b : Nat}} (h : a ≤ b) : walk{n} a ≤ walk{n} b := by
  have ha := walk{n}_eq a
  have hb := walk{n}_eq b
  omega

theorem walk{n}_map (xs : List Nat) : (xs.map walk{n}).reverse.length = xs.length := by
  simp

"""
        for n in range(lines // 20)
    ]
    return "".join(blocks) + "theorem goal (n : Nat) (h : 2 < n) : ∃ k, n < k ∧ k % 7 = 3 := by\n  -- step 0\n  sorry\n"


def mathlib_file(theorems: int) -> str:
    """Inequalities and identities over the reals, each of which takes Mathlib's tactics a moment."""
    imports = ("Data.Real.Basic", "Tactic.FieldSimp", "Tactic.Linarith", "Tactic.Positivity", "Tactic.Ring")
    shapes = (
        "(a b : ℝ) : {m} * a * b ≤ {n} * (a ^ 2 + b ^ 2) := by\n  nlinarith [sq_nonneg (a - b)]",
        "(x : ℝ) (h : 0 < x) : (x ^ 2 + {n} * x) / x = x + {n} := by\n  field_simp",
        "(x y : ℝ) (hx : 0 < x) (hy : x ≤ y) : x * (x + {n}) ≤ y * (y + {n}) := by\n  nlinarith",
    )
    body = (f"theorem fact{n} {shapes[n % 3].format(n=n + 1, m=2 * n + 2)}\n\n" for n in range(theorems))
    return "".join([*(f"import Mathlib.{name}\n" for name in imports), "\n", *body])
