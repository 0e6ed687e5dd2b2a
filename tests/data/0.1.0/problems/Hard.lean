theorem hard (n : Nat) : n ≤ n + n := by
  sorry
