/-! Showing what the holes were filled with, and refusing an answer that only repeats the question. -/

structure Answers where
  env : Environment
  /-- The constants that stand for holes, with their auxiliaries. -/
  holes : NameSet
  /-- Those that are nothing but a `sorry`. -/
  blanks : NameSet
  /-- Whether the submission added this constant to the challenge's. -/
  isAdded : Name → Bool
  isImported : Name → Bool

/-- Built from constructors, numerals and variables alone: the kind of thing that an answer should be. -/
partial def isValue (env : Environment) (term : Expr) : Bool :=
  match term.getAppFn with
  | .bvar _ | .fvar _ | .lit _ => !term.isApp
  | .const name _ =>
    if [``True, ``False, ``OfNat.ofNat, ``OfScientific.ofScientific].contains name then true
    else if name == ``Neg.neg then term.isApp && isValue env term.appArg!
    else match env.lookUp name with
      | some (.ctorInfo c) => (term.getAppArgs.extract c.numParams term.getAppNumArgs).all (isValue env)
      | _ => false
  | _ => false

/-- `irreducible_def` hides its value `v` in an opaque `w : {x // v = x}`, and stands for `w.1`. This gives `v` back. -/
def unwrapped (env : Environment) (term : Expr) : Expr := term.replace fun part => do
  let wrapper ← if part.isProj then some part.projExpr! else guard (part.isAppOfArity ``Subtype.val 3) *> some part.appArg!
  let .opaqueInfo info ← env.lookUp (← wrapper.constName?) | none
  let type := info.type.instantiateLevelParams info.levelParams wrapper.constLevels!
  guard <| type.isAppOfArity ``Subtype 2 && type.appArg!.eta.isAppOfArity ``Eq 2
  return type.appArg!.eta.appArg!

namespace Answers

def hasHole (a : Answers) (term : Expr) : Bool := term.hasSorry || term.getUsedConstants.any a.holes.contains

/-- The constant's definition, if that is of the submission's making. -/
def definition? (a : Answers) (name : Name) : Option DefinitionVal := do
  let .defnInfo d ← a.env.lookUp name | none
  guard <| a.holes.contains name || a.isAdded name
  return { d with value := unwrapped a.env d.value }

/-- The definitions of the submission's making that `term` is written in. -/
partial def definitionsIn (a : Answers) (term : Expr) (found : Array DefinitionVal := #[]) : Array DefinitionVal :=
  (term.getUsedConstants.filterMap a.definition?).foldl (init := found) fun found d =>
    if found.any (·.name == d.name) then found else a.definitionsIn d.value (found.push d)

/-- `term` with the submission's definition at its head unfolded, if it has one there. -/
def unfoldedOnce? (a : Answers) (term : Expr) : Option Expr := do
  let d ← a.definition? (← term.getAppFn.constName?)
  return (d.value.instantiateLevelParams d.levelParams term.getAppFn.constLevels!).beta term.getAppArgs

partial def unfolded (a : Answers) (term : Expr) : Expr := (a.unfoldedOnce? term).elim term a.unfolded

partial def expanded (a : Answers) (term : Expr) : Expr := term.replace fun part => (a.unfoldedOnce? part).map a.expanded

/-- Whether the answer is a notion of the library that the question does not use, as `Set.Icc` is for two inequalities. -/
def namesNotion (a : Answers) (question given : Expr) : Bool := given.eta.getAppFn.constName?.any fun name =>
  a.isImported name && !question.getUsedConstants.contains name && (a.env.lookUp name).any fun info =>
    info matches .defnInfo _ && info.type.getForallBody.isApp && !info.type.getForallBody.getAppFn.isBVar && name != `setOf

/-- `close` binds the variables that are in scope. -/
def repeats (a : Answers) (question hole answer : Expr) (areProps : Bool) (close : Expr → Expr) : Bool := Id.run do
  let given := a.unfolded answer
  if isValue a.env question || isValue a.env given then return false
  -- A question without variables is true or false. Any other answer puts it in other words.
  if areProps && !answer.hasFVar && (hole.isSorry || hole.constName?.any a.blanks.contains) then return true
  let definitions := a.definitionsIn answer
  let bodies := if question.hasFVar then #[a.expanded given] else #[given] ++ definitions.map (·.value)
  if bodies.any (·.find? (· == question) |>.isSome) then return true
  -- Computing `6 * 7` gives an honest `42`, but no computation turns a proposition into its answer.
  let isPredicate (d : DefinitionVal) := a.holes.contains d.name && (headNormal a.env {} d.type).getForallBody.isProp
  return (areProps && hole.isSorry || definitions.any isPredicate) && !a.namesNotion question given &&
    same a.env (close question) (close answer)

/-- Whether the answer repeats the question, where `template` is `question = hole` or `question ↔ hole`, either way round. -/
partial def restated (a : Answers) (template filled : Expr) (close : Expr → Expr := id) (depth := 0) : Bool :=
  let x := Expr.fvar ⟨.num `bound depth⟩
  let under (template body : Expr) (binder : Expr → Expr) :=
    a.restated template (body.instantiate1 x) (close <| binder <| ·.abstract #[x]) (depth + 1)
  a.hasHole template && match template, filled with
  | .forallE _ _ b _, .forallE n t c i | .lam _ _ b _, .lam n t c i => under b c (.lam n t · i)
  | .letE _ _ _ b _, .letE n t v c d => under b c (.letE n t v · d)
  | .app (.app relation l) r, .app (.app _ l') r' =>
    if relation.isConstOf ``And then a.restated l l' close depth || a.restated r r' close depth else
    let areProps := relation.isConstOf ``Iff || relation.isAppOfArity ``Eq 1 && relation.appArg!.isProp
    (areProps || relation.isAppOfArity ``Eq 1) &&
      (!a.hasHole l && a.repeats l' r r' areProps close || !a.hasHole r && a.repeats r' l l' areProps close)
  | _, _ => false

/-- The kernel's view of an answer, with the helpers that it is written in. No notation of the submission's applies. -/
def describe (a : Answers) (binding : Binding) : IO String := do
  let inline := ((fill binding.template.type binding.filled.type).run #[]).2.map (·.2)
  let terms : Array Expr := match binding.filled with
    | .defnInfo { value, .. } | .opaqueInfo { value, .. } =>
      let hidden : Expr := unwrapped a.env value
      #[if hidden.constName?.any Name.hasMacroScopes then (a.unfoldedOnce? hidden).getD hidden else value]
    | _ => if inline.any (·.hasLooseBVars) then #[binding.filled.type] else inline
  let mut text := "; ".intercalate (← terms.toList.mapM (display a.env ·))
  let itself := match binding.filled with
    | .defnInfo d => #[{ d with name := binding.term.constName! }]
    | _ => #[]
  let helpers := (terms.foldl (fun found term => a.definitionsIn term found) itself).toList.drop itself.size
  for helper in helpers do
    -- Only the equations of holes were checked for axioms.
    let written := (guard (a.holes.contains helper.name) *> unrolled a.env (.defnInfo helper)).bind bodyOf
    text := text ++ s!"\nwhere {shown helper.name} := {← display a.env (written.getD helper.value)}"
  -- `Classical.choose h` means nothing without the statement of `h`.
  for name in ((terms.toList ++ helpers.map (·.value)).flatMap (·.getUsedConstants.toList)).eraseDups do
    if let some (.thmInfo { type, .. }) := a.env.lookUp name then
      if type.getForallBody.isAppOf ``Exists then text := text ++ s!"\nwhere {shown name} : {← display a.env type}"
  return text

end Answers
