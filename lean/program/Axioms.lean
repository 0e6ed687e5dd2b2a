/-! What a constant rests on. Lean's `collectAxioms` reads cached answers, and can report too little. -/

def standardAxioms : Array Name := #[``propext, ``Classical.choice, ``Quot.sound]

/-- The kernel's own record. `Environment.find?` answers from the elaborator's, which can lack a constant. -/
def _root_.Lean.Environment.lookUp (env : Environment) (name : Name) : Option ConstantInfo := env.toKernelEnv.find? name

/-- The constants that the kernel needs in order to check `info`. No cycle runs through safe constants.

A projection's structure is not listed. The kernel infers it from the types of constants, which are. -/
def mentions (env : Environment) : ConstantInfo → Array Name
  | .ctorInfo c => #[c.induct]
  | .recInfo r => r.all.toArray
  | .inductInfo i =>
    let types := i.all.toArray.filterMap env.lookUp
    let constructors := types.flatMap (·.inductiveVal!.ctors.toArray.filterMap env.lookUp)
    (types ++ constructors).flatMap (·.type.getUsedConstants) |>.filter (!i.all.contains ·)
  | .thmInfo { type, value, .. } | .defnInfo { type, value, .. } | .opaqueInfo { type, value, .. } =>
    (Expr.app type value).getUsedConstants
  | info => info.type.getUsedConstants

/-- The constants reached from `roots` by looking inside only those for which `inside` has an answer. -/
partial def frontier (inside : Name → Option (Array Name)) (roots : Array Name) : Array Name :=
  (roots.foldl visit ({}, #[])).2
where
  visit (state : NameHashSet × Array Name) (name : Name) : NameHashSet × Array Name :=
    let (seen, found) := state
    if seen.contains name then (seen, found) else
    match inside name with
    | some names => names.foldl visit (seen.insert name, found)
    | none => (seen.insert name, found.push name)

structure Walk where
  imports : Environment
  env : Environment
  /-- What the constants that were not checked had mentioned. -/
  unchecked : NameMap (Array Name) := {}
  assumed : NameSet
  /-- Every imported theorem whose own proof has a `sorry` is assumed too. -/
  assumesOpen : Bool
  /-- Answers about the imports outlive a submission. -/
  imported : IO.Ref (Std.HashMap Name (Array Name))
  own : IO.Ref (Std.HashMap Name (Array Name))

namespace Walk

/-- Not by `getModuleIdxFor?`, which also knows the compiler's names. A submission is free to declare those. -/
def isImported (w : Walk) (name : Name) : Bool := (w.imports.lookUp name).isSome

def isStandard (w : Walk) (name : Name) : Bool := standardAxioms.contains name && w.isImported name

def assumes (w : Walk) (name : Name) : Bool :=
  w.assumed.contains name || w.assumesOpen && match w.imports.lookUp name with
    | some (.thmInfo { value, .. }) => value.hasSorry
    | _ => false

def permits (w : Walk) (name : Name) : Bool := w.isStandard name || w.assumes name

def uses (w : Walk) (name : Name) : Array Name :=
  (w.unchecked.find? name <|> (w.env.lookUp name).map (mentions w.env)).getD #[]

/-- Answers ahead for all the imports that `roots` reach, if none of them is amiss, and so spares `axioms` that walk.

Lean's own code looks through a whole layer of constants at once, where the interpreter would follow every mention. Each
gets the axioms of them all, which is exact for `roots` together. -/
def sweep (w : Walk) (roots : Array Name) : BaseIO Unit := do
  let known ← w.own.get
  let mut layer := frontier (fun name => guard (!w.isImported name) *> some (w.uses name)) roots
  let mut (seen, reached, found) := (({} : NameSet), (#[] : Array Name), ({} : NameSet))
  while !layer.isEmpty do
    let mut terms := #[]
    for name in layer do
      if seen.contains name then continue
      seen := seen.insert name
      let some info := w.imports.lookUp name | return
      if info.isUnsafe || info.isPartial then return
      if info matches .axiomInfo _ then found := found.insert name
      match known[name]?, info with
      | some answer, _ => found := answer.foldl (·.insert ·) found
      | _, .thmInfo { type, value, .. } | _, .defnInfo { type, value, .. } | _, .opaqueInfo { type, value, .. } =>
        (terms, reached) := ((terms.push type).push value, reached.push name)
      | _, _ => (terms, reached) := (terms ++ (mentions w.imports info).map mkConst, reached.push name)
    unless found.all w.isStandard do return
    layer := (mkAppN (.sort 0) terms).getUsedConstants
  let answer := found.toArray
  w.own.modify (reached.foldl (·.insert · answer))

/-- An assumption stands for its own proof. Whatever is missing, unsafe or unchecked counts as an axiom. -/
partial def axioms (w : Walk) (name : Name) : BaseIO (Array Name) := do
  if let some answer := (← w.own.get)[name]? then return answer
  let known := if w.isImported name then w.imported else w.own
  if let some answer := (← known.get)[name]? then return answer
  let union (names start : Array Name) : BaseIO (Array Name) := names.foldlM (init := start) fun all used => do
    return (← w.axioms used).foldl (fun all a => if all.contains a then all else all.push a) all
  let answer ← match w.env.lookUp name with
    | none => pure #[name]
    | some info => do
      if info.isUnsafe || info.isPartial then pure #[name] else
      let all ← union (w.uses name) (if info matches .axiomInfo _ then #[name] else #[])
      if !all.all w.isStandard && w.assumes name then union info.type.getUsedConstants #[name] else pure all
  known.modify (·.insert name answer)
  return answer

/-- The constants through which `name` comes to use `culprit`, without either end. -/
partial def route (w : Walk) (name culprit : Name) : BaseIO (List Name) := do
  let used := w.uses name
  if name == culprit || used.contains culprit then return []
  let some next ← used.findM? (fun next => return (← w.axioms next).contains culprit) | return []
  return next :: (← w.route next culprit)

def forbidden (w : Walk) (name : Name) : BaseIO (Option Name) := do
  let all := (← w.axioms name).filter (!w.permits ·)
  return all.find? (· == ``sorryAx) <|> all.find? (!w.unchecked.contains ·) <|> all[0]?

end Walk
