/-! Three facts about binary trees, each within reach of Lean's own automation. -/

inductive Tree where
  | leaf
  | node (left : Tree) (value : Nat) (right : Tree)

namespace Tree

def size : Tree → Nat
  | leaf => 0
  | node l _ r => l.size + 1 + r.size

def height : Tree → Nat
  | leaf => 0
  | node l _ r => max l.height r.height + 1

def mirror : Tree → Tree
  | leaf => leaf
  | node l v r => node r.mirror v l.mirror

def toList : Tree → List Nat
  | leaf => []
  | node l v r => l.toList ++ v :: r.toList

theorem height_le_size (t : Tree) : t.height ≤ t.size := by
  sorry

theorem mirror_mirror (t : Tree) : t.mirror.mirror = t := by
  sorry

/-- Reading the mirror image is reading the tree backwards. -/
theorem toList_mirror (t : Tree) : t.mirror.toList = t.toList.reverse := by
  sorry

end Tree
