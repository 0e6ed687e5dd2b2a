theorem helper (n : Nat) : n ≤ n + n := Nat.le_add_right n n

theorem double_ge (n : Nat) : n ≤ n + n := by
  exact helper n
