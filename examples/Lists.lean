/-! Two small challenges, which need no Mathlib and no language model. -/

def stutter : List α → List α
  | [] => []
  | x :: rest => x :: x :: stutter rest

theorem length_stutter (xs : List α) : (stutter xs).length = 2 * xs.length := by
  sorry

theorem mem_stutter (x : α) (xs : List α) : x ∈ stutter xs ↔ x ∈ xs := by
  sorry
