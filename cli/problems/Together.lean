/-! Automation cannot do this one alone: the induction needs a more general statement. -/

def factorial : Nat → Nat
  | 0 => 1
  | n + 1 => (n + 1) * factorial n

def loop : Nat → Nat → Nat
  | 0, product => product
  | n + 1, product => loop n (product * (n + 1))

/-- The loop computes the factorial. -/
theorem loop_correct (n : Nat) : loop n 1 = factorial n := by
  sorry
