/-! The simply typed lambda calculus with Booleans, pairs and sums, in de Bruijn notation, called by value. -/

inductive Ty where
  | bool
  | arrow (a b : Ty)
  | prod (a b : Ty)
  | sum (a b : Ty)

inductive Tm where
  | var (n : Nat)
  | lam (a : Ty) (body : Tm)
  | app (f x : Tm)
  | tt
  | ff
  | ite (c t e : Tm)
  | pair (x y : Tm)
  | fst (p : Tm)
  | snd (p : Tm)
  | inl (x : Tm)
  | inr (x : Tm)
  | case (s l r : Tm)

namespace Tm

/-- Adds one to each variable from `c` on. -/
def shift (c : Nat) : Tm → Tm
  | var n => if n < c then var n else var (n + 1)
  | lam a b => lam a (shift (c + 1) b)
  | app f x => app (shift c f) (shift c x)
  | tt => tt
  | ff => ff
  | ite a b d => ite (shift c a) (shift c b) (shift c d)
  | pair x y => pair (shift c x) (shift c y)
  | fst p => fst (shift c p)
  | snd p => snd (shift c p)
  | inl x => inl (shift c x)
  | inr x => inr (shift c x)
  | case s l r => case (shift c s) (shift (c + 1) l) (shift (c + 1) r)

/-- Puts `v` for the variable `k`, and lowers those above it. -/
def subst (k : Nat) (v : Tm) : Tm → Tm
  | var n => if n < k then var n else if n = k then v else var (n - 1)
  | lam a b => lam a (subst (k + 1) (shift 0 v) b)
  | app f x => app (subst k v f) (subst k v x)
  | tt => tt
  | ff => ff
  | ite a b d => ite (subst k v a) (subst k v b) (subst k v d)
  | pair x y => pair (subst k v x) (subst k v y)
  | fst p => fst (subst k v p)
  | snd p => snd (subst k v p)
  | inl x => inl (subst k v x)
  | inr x => inr (subst k v x)
  | case s l r => case (subst k v s) (subst (k + 1) (shift 0 v) l) (subst (k + 1) (shift 0 v) r)

inductive Value : Tm → Prop
  | lam : Value (lam a b)
  | tt : Value tt
  | ff : Value ff
  | pair : Value x → Value y → Value (pair x y)
  | inl : Value x → Value (inl x)
  | inr : Value x → Value (inr x)

inductive Step : Tm → Tm → Prop
  | beta : Value v → Step (app (lam a b) v) (subst 0 v b)
  | app₁ : Step f f' → Step (app f x) (app f' x)
  | app₂ : Value f → Step x x' → Step (app f x) (app f x')
  | iteTrue : Step (ite tt t e) t
  | iteFalse : Step (ite ff t e) e
  | ite : Step c c' → Step (ite c t e) (ite c' t e)
  | pair₁ : Step x x' → Step (pair x y) (pair x' y)
  | pair₂ : Value x → Step y y' → Step (pair x y) (pair x y')
  | fstPair : Value x → Value y → Step (fst (pair x y)) x
  | sndPair : Value x → Value y → Step (snd (pair x y)) y
  | fst : Step p p' → Step (fst p) (fst p')
  | snd : Step p p' → Step (snd p) (snd p')
  | inl : Step x x' → Step (inl x) (inl x')
  | inr : Step x x' → Step (inr x) (inr x')
  | caseInl : Value v → Step (case (inl v) l r) (subst 0 v l)
  | caseInr : Value v → Step (case (inr v) l r) (subst 0 v r)
  | case : Step s s' → Step (case s l r) (case s' l r)

inductive Steps : Tm → Tm → Prop
  | refl : Steps t t
  | head : Step t u → Steps u v → Steps t v

inductive HasType : List Ty → Tm → Ty → Prop
  | var : Γ[n]? = some a → HasType Γ (var n) a
  | lam : HasType (a :: Γ) t b → HasType Γ (lam a t) (.arrow a b)
  | app : HasType Γ f (.arrow a b) → HasType Γ x a → HasType Γ (app f x) b
  | tt : HasType Γ tt .bool
  | ff : HasType Γ ff .bool
  | ite : HasType Γ c .bool → HasType Γ t a → HasType Γ e a → HasType Γ (ite c t e) a
  | pair : HasType Γ x a → HasType Γ y b → HasType Γ (pair x y) (.prod a b)
  | fst : HasType Γ p (.prod a b) → HasType Γ (fst p) a
  | snd : HasType Γ p (.prod a b) → HasType Γ (snd p) b
  | inl : HasType Γ x a → HasType Γ (inl x) (.sum a b)
  | inr : HasType Γ x b → HasType Γ (inr x) (.sum a b)
  | case : HasType Γ s (.sum a b) → HasType (a :: Γ) l c → HasType (b :: Γ) r c → HasType Γ (case s l r) c

theorem deterministic {t u v : Tm} (hu : Step t u) (hv : Step t v) : u = v := by
  sorry

theorem progress {t : Tm} {a : Ty} (h : HasType [] t a) : Value t ∨ ∃ u, Step t u := by
  sorry

theorem preservation {Γ : List Ty} {t u : Tm} {a : Ty} (h : HasType Γ t a) (s : Step t u) : HasType Γ u a := by
  sorry

theorem normalization {t : Tm} {a : Ty} (h : HasType [] t a) : ∃ v, Value v ∧ Steps t v := by
  sorry

end Tm
