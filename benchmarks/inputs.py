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
