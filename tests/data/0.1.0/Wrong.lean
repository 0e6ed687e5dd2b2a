theorem double_ge (n : Nat) : n < n + n := by
  sorry
