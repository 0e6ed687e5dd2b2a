/-! AVL trees of natural numbers, with insertion and deletion. -/

inductive Tree where
  | leaf
  | node (l : Tree) (x : Nat) (r : Tree)

namespace Tree

def height : Tree → Nat
  | leaf => 0
  | node l _ r => max l.height r.height + 1

def toList : Tree → List Nat
  | leaf => []
  | node l x r => l.toList ++ x :: r.toList

def Ordered (t : Tree) : Prop := t.toList.Pairwise (· < ·)

def Balanced : Tree → Prop
  | leaf => True
  | node l _ r => l.Balanced ∧ r.Balanced ∧ l.height ≤ r.height + 1 ∧ r.height ≤ l.height + 1

def balance (l : Tree) (x : Nat) (r : Tree) : Tree :=
  if r.height + 1 < l.height then
    match l with
    | node a y b =>
      if a.height < b.height then
        match b with
        | node b₁ z b₂ => node (node a y b₁) z (node b₂ x r)
        | leaf => node l x r
      else node a y (node b x r)
    | leaf => node l x r
  else if l.height + 1 < r.height then
    match r with
    | node b y c =>
      if c.height < b.height then
        match b with
        | node b₁ z b₂ => node (node l x b₁) z (node b₂ y c)
        | leaf => node l x r
      else node (node l x b) y c
    | leaf => node l x r
  else node l x r

def insert (k : Nat) : Tree → Tree
  | leaf => node leaf k leaf
  | node l x r => if k < x then balance (l.insert k) x r else if x < k then balance l x (r.insert k) else node l x r

def popMin : Tree → Nat → Tree → Nat × Tree
  | leaf, x, r => (x, r)
  | node a y b, x, r => ((popMin a y b).1, balance (popMin a y b).2 x r)

def erase (k : Nat) : Tree → Tree
  | leaf => leaf
  | node l x r =>
    if k < x then balance (l.erase k) x r
    else if x < k then balance l x (r.erase k)
    else match r with
      | leaf => l
      | node a y b => balance l (popMin a y b).1 (popMin a y b).2

def join (l : Tree) (x : Nat) (r : Tree) : Tree :=
  if r.height + 1 < l.height then
    match l with
    | node a y b => balance a y (join b x r)
    | leaf => node leaf x r
  else if l.height + 1 < r.height then
    match r with
    | node b y c => balance (join l x b) y c
    | leaf => node l x leaf
  else node l x r
termination_by sizeOf l + sizeOf r

def split (k : Nat) : Tree → Tree × Tree
  | leaf => (leaf, leaf)
  | node l x r =>
    if k < x then ((l.split k).1, join (l.split k).2 x r)
    else if x < k then (join l x (r.split k).1, (r.split k).2)
    else (l, r)

theorem insert_correct (k : Nat) (t : Tree) (o : t.Ordered) (b : t.Balanced) :
    (t.insert k).Ordered ∧ (t.insert k).Balanced ∧ ∀ y, y ∈ (t.insert k).toList ↔ y = k ∨ y ∈ t.toList := by
  sorry

theorem erase_correct (k : Nat) (t : Tree) (o : t.Ordered) (b : t.Balanced) :
    (t.erase k).Balanced ∧ (t.erase k).toList = t.toList.filter (· ≠ k) := by
  sorry

theorem split_correct (k : Nat) (t : Tree) (o : t.Ordered) (b : t.Balanced) :
    (t.split k).1.Balanced ∧ (t.split k).2.Balanced ∧
      (t.split k).1.toList = t.toList.filter (· < k) ∧ (t.split k).2.toList = t.toList.filter (k < ·) := by
  sorry

theorem height_le_log (t : Tree) (b : t.Balanced) : 3 ^ t.height ≤ 2 ^ t.height * (t.toList.length + 1) := by
  sorry

end Tree
