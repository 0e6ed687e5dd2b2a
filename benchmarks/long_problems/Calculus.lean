import Mathlib.Algebra.BigOperators.Group.Finset.Basic
import Mathlib.Data.Real.Basic
import Mathlib.Tactic.FieldSimp
import Mathlib.Tactic.Linarith
import Mathlib.Tactic.Positivity
import Mathlib.Tactic.Ring

/-! Calculus from the ε and δ up. Completeness is a hypothesis. -/

def Complete : Prop :=
  ∀ S : Set ℝ, S.Nonempty → (∃ b, ∀ x ∈ S, x ≤ b) → ∃ s, (∀ x ∈ S, x ≤ s) ∧ ∀ b, (∀ x ∈ S, x ≤ b) → s ≤ b

def Tends (u : ℕ → ℝ) (l : ℝ) : Prop := ∀ ε > 0, ∃ N, ∀ n ≥ N, |u n - l| < ε

def Cts (f : ℝ → ℝ) : Prop := ∀ x, ∀ ε > 0, ∃ δ > 0, ∀ y, |y - x| < δ → |f y - f x| < ε

def Deriv (f f' : ℝ → ℝ) : Prop := ∀ x, ∀ ε > 0, ∃ δ > 0, ∀ y, |y - x| < δ → |f y - f x - f' x * (y - x)| ≤ ε * |y - x|

theorem bolzano_weierstrass (c : Complete) (u : ℕ → ℝ) (M : ℝ) (h : ∀ n, |u n| ≤ M) :
    ∃ φ : ℕ → ℕ, StrictMono φ ∧ ∃ l, Tends (u ∘ φ) l := by
  sorry

theorem intermediate_value (c : Complete) {f : ℝ → ℝ} (hf : Cts f) {a b : ℝ} (hab : a ≤ b) (ha : f a ≤ 0) (hb : 0 ≤ f b) :
    ∃ x, a ≤ x ∧ x ≤ b ∧ f x = 0 := by
  sorry

theorem heine_cantor (c : Complete) {f : ℝ → ℝ} (hf : Cts f) (a b : ℝ) :
    ∀ ε > 0, ∃ δ > 0, ∀ x y, a ≤ x → x ≤ b → a ≤ y → y ≤ b → |y - x| < δ → |f y - f x| < ε := by
  sorry

theorem mean_value (c : Complete) {f f' : ℝ → ℝ} (hf : Deriv f f') {a b : ℝ} (hab : a < b) :
    ∃ x, a < x ∧ x < b ∧ f b - f a = f' x * (b - a) := by
  sorry

theorem darboux (c : Complete) {f f' : ℝ → ℝ} (hf : Deriv f f') {a b : ℝ} (hab : a < b) (ha : f' a < 0) (hb : 0 < f' b) :
    ∃ x, a < x ∧ x < b ∧ f' x = 0 := by
  sorry

theorem fundamental_theorem (c : Complete) {f f' : ℝ → ℝ} (hf : Deriv f f') (hc : Cts f') :
    Tends (fun n => ∑ i ∈ Finset.range n, f' (i / n) / n) (f 1 - f 0) := by
  sorry
