/-! The challenge's source declarations: which are open, and what each depends on. -/

/-- A declaration of the challenge, together with the constants that Lean made along with it. -/
structure Original where
  key : Name
  name : String
  /-- Its index among the spans. -/
  span : Nat
  auxiliaries : Array Name
  is_proof : Bool
  is_axiom : Bool
  /-- What it states or defines came out of an error, so it need not survive. -/
  failed : Bool
  open_proof : Bool
  /-- One of its `sorry`s was written, and did not come from an error. -/
  written_sorry : Bool
  hole : Bool
  /-- Its own statement holds a `sorry` that cannot be a hole. -/
  open_statement : Bool
  /-- The other declarations, axioms and imports that it mentions. -/
  uses : Array Name
  /-- For an open declaration: the imports that its meaning depends on, and any axiom or `sorry` that no declaration owns. -/
  rests_on : Array Name := #[]
  /-- For an open declaration: the other declarations that its meaning depends on. -/
  needs : Array String := #[]
  statement : String := ""
  /-- For an open declaration: a digest of its statement, and of the project's definitions under that. -/
  meaning : String := ""
  /-- By Lean's cached answers, `rests_on` leads to an axiom that is not standard. Only the judge can tell for sure. -/
  is_doubtful : Bool := false
  /-- The written declaration whose command made this one too, as `@[to_additive]` does. It shares that one's fate. -/
  generated_by : Option String := none
deriving ToJson, FromJson, Inhabited

def Original.isOpen (original : Original) : Bool := original.open_proof || original.hole

/-- From Lean 4.29, each `native_decide` declares an axiom, named after the declaration that it is in. -/
def isNativeAxiom (name : Name) : Bool := name.components.contains `_native

/-- Whether `name` replaces such an axiom of the original, which is now called `current`. Their numbers shift. -/
def Original.ownsNativeAxiom (original : Original) (current name : Name) : Bool :=
  (privateToUserName current).isPrefixOf (privateToUserName name) && isNativeAxiom name && original.auxiliaries.any isNativeAxiom

structure Sorries where
  inProof : Bool := false
  inData : Bool := false
  dataFailed : Bool := false

def findSorries (term : Expr) : StateRefT Sorries MetaM Unit :=
  discard <| Meta.transform term (pre := fun part => do
    unless part.hasSorry do return .done part
    if ← Meta.isProof part then modify ({ · with inProof := true })
    else if part.isSyntheticSorry then modify ({ · with dataFailed := true })
    else if part.isSorry then modify ({ · with inData := true })
    else return .continue
    return .done part)

def bodyOf : ConstantInfo → Option Expr
  | .thmInfo { value, .. } | .defnInfo { value, .. } | .opaqueInfo { value, .. } => some value
  | _ => none

def prefixes : Name → List Name
  | .anonymous => []
  | name@(.str parent _) | name@(.num parent _) => name :: prefixes parent

def isNotation (info : ConstantInfo) : Bool :=
  [``ParserDescr, ``TrailingParserDescr, ``Parser.Category].any info.type.isConstOf ||
    info.name.isStr && info.name.getString!.startsWith "_aux_" && info.type.getAppFn.constName?.any (·.getRoot == `Lean)

/-- Groups constants under the declarations that a person wrote. Notation and macros are not declarations. -/
def groupConstants (spans : Array Span) (constants : Array ConstantInfo) :
    MetaM (Array (ConstantInfo × Nat × Array ConstantInfo)) := do
  let env ← getEnv
  let fileMap ← getFileMap
  let mut spanOf : NameMap Nat := {}
  let mut placed := #[]
  for info in constants do
    let some ranges ← findDeclarationRangesCore? info.name | continue
    let offset := (fileMap.ofPosition ranges.selectionRange.pos).byteIdx
    let some span := spans.findIdx? (offset < ·.stop) | continue
    spanOf := spanOf.insert (privateToUserName info.name) span
    placed := placed.push (info, span, offset)
  let written := placed.qsort (·.2.2 < ·.2.2) |>.filter fun (info, span, _) =>
    let name := privateToUserName info.name
    let isAuxiliary := (prefixes name).tail.any (spanOf.find? · == some span) && !spans[span]!.nested_names.any (·.isSuffixOf name)
    !isNotation info && !name.hasMacroScopes && !isReservedName env name && !isAuxiliary
  let mut groups : NameMap (Array ConstantInfo) := written.foldl (fun all (info, _) => all.insert (privateToUserName info.name) #[]) {}
  let mut strays : NameMap ConstantInfo := {}
  for info in constants do
    let name := privateToUserName info.name
    if groups.contains name then continue
    if let some owner := (prefixes name).find? groups.contains then
      groups := groups.insert owner ((groups.find? owner).getD #[] |>.push info)
    else strays := strays.insert info.name info
  -- A macro can put a `sorry` under a name that nobody can write. It belongs to the first declaration that reaches it.
  for (info, _) in written do
    let owner := privateToUserName info.name
    let mut waiting := ((groups.find? owner).getD #[] |>.push info)
    while let some part := waiting.back? do
      waiting := waiting.pop
      for stray in (mentions env part).filterMap strays.find? do
        strays := strays.erase stray.name
        waiting := waiting.push stray
        if (bodyOf stray).any (·.hasSorry) then groups := groups.insert owner ((groups.find? owner).getD #[] |>.push stray)
  return written.map fun (info, span, _) => (info, span, (groups.find? (privateToUserName info.name)).getD #[])

def describe (spans : Array Span) (inside : Name → Option (Array Name)) (info : ConstantInfo) (span : Nat)
    (auxiliaries : Array ConstantInfo) : MetaM Original := do
  let parts := (#[info] ++ auxiliaries).filter fun part => !part.isUnsafe && !part.isPartial
  let is_proof ← Meta.isProp info.type
  let broken := spans[span]!.errors.any (!·.about_sorry)
  let types := #[info.type] ++ parts.filterMap fun part => if part matches .ctorInfo _ then part.type else none
  let (_, statement) ← (types.forM findSorries).run {}
  let bodies := if spans[span]!.skipped then #[] else parts.filterMap bodyOf |>.filter (·.hasSorry)
  let (_, body) ← (bodies.forM findSorries).run {}
  -- Lean puts an axiom or an opaque constant in the place of a declaration that it could not finish.
  let replaced := broken && (info matches .axiomInfo _ || info matches .opaqueInfo _ || info.isPartial)
  let is_axiom := info matches .axiomInfo _ && !broken
  return {
    key := info.name, name := shown info.name, span, is_proof, is_axiom
    auxiliaries := auxiliaries.map (·.name)
    failed := spans[span]!.cut_short || types.any (·.hasSyntheticSorry) || !is_proof && (body.dataFailed || replaced)
    open_proof := if is_proof then !bodies.isEmpty || broken else body.inProof || statement.inProof
    written_sorry := (types ++ bodies).any (·.hasNonSyntheticSorry) || broken && spans[span]!.mentions_sorry
    hole := statement.inData || !is_proof && body.inData
    open_statement := statement.inProof || statement.inData && info matches .inductInfo _
    uses := (frontier inside (mentions (← getEnv) info)).filter (· != info.name) ++
      if info matches .axiomInfo _ then #[info.name] else #[] }

/-- Proofs, `sorry`s and the names that Lean makes up do not count. Nor does the inside of the great libraries. -/
def meaningDigest (env : Environment) (modules : Array Name) (root : ConstantInfo) : UInt64 := Id.run do
  let isFixed (name : Name) := (env.getModuleIdxFor? name).any fun index =>
    let top := modules[index.toNat]!.getRoot
    top != env.mainModule.getRoot && [`Init, `Std, `Lean, `Batteries, `Mathlib].contains top
  let isProof (name : Name) := env.lookUp name matches some (.thmInfo _)
  let plain (term : Expr) := term.replace fun part =>
    let isMadeUp := part.constName?.any fun name => isProof name || (privateToUserName name).isInternalDetail
    guard (part.isSorry || isMadeUp) *> some (.sort 0)
  let mut (digest, seen, waiting) := ((0 : UInt64), ({} : NameSet).insert root.name, #[root])
  while let some info := waiting.back? do
    waiting := waiting.pop
    let (value, parts) := match info with
      | .defnInfo { value, .. } => (if value.hasSorry then Expr.sort 0 else value, [])
      | .inductInfo { ctors, .. } => (Expr.sort 0, ctors)
      | _ => (Expr.sort 0, [])
    let label := if info.name == root.name then 0 else (plain (.const info.name [])).hash
    digest := digest + mixHash label (mixHash (plain info.type).hash (plain value).hash)
    for name in (Expr.app info.type value).getUsedConstants ++ parts.toArray do
      unless seen.contains name || isFixed name || isProof name do
        (seen, waiting) := (seen.insert name, waiting ++ (env.lookUp name).toArray)
  return digest

def survey (spans : Array Span) (checkpoints : Array Checkpoint) (constants : Array ConstantInfo) : MetaM (Array Original) := do
  let env ← getEnv
  let groups ← groupConstants spans constants
  let written : NameSet := groups.foldl (·.insert ·.1.name) {}
  let owners : NameMap Name := groups.foldl (fun all group => group.2.2.foldl (·.insert ·.name group.1.name) all) {}
  let own : NameMap ConstantInfo := constants.foldl (fun own info => own.insert info.name info) {}
  let inside (name : Name) := do
    let info ← own.find? name
    guard <| !written.contains name && !info matches .axiomInfo _
    let used := mentions env info
    -- Whatever mentions an open auxiliary depends on the declaration that it belongs to.
    if used.contains ``sorryAx then (owners.find? name).map used.push else some used
  let originals ← groups.mapM fun (info, span, auxiliaries) => do
    let original ← describe spans inside info span auxiliaries
    let clashes := isExample info.name && groups.any fun (other, _) => other.name != info.name && shown other.name == original.name
    let names := spans[span]!.written_names
    let source := groups.find? fun (other, place, _) => place == span && names.contains (shown other.name)
    let original := { original with generated_by := guard (!names.contains original.name) *> source.map (shown ·.1.name) }
    return if clashes then { original with name := s!"{original.name}_unnamed" } else original
  let byKey : NameMap Original := originals.foldl (fun all o => all.insert o.key o) {}
  -- An open proof is about to be replaced, so only its statement counts.
  let meaning (o : Original) :=
    if o.is_proof && o.isOpen then frontier inside ((own.find? o.key).get!.type.getUsedConstants) else o.uses
  let modules := env.header.moduleNames
  originals.mapM fun original => do
    unless original.isOpen || original.is_axiom do return original
    let mut reached : NameSet := {}
    let mut waiting := meaning original
    while let some name := waiting.back? do
      waiting := waiting.pop
      unless reached.contains name || name == original.key do
        reached := reached.insert name
        waiting := waiting ++ ((byKey.find? name).map meaning).getD #[]
    let rests_on := reached.toArray.filter (· != ``sorryAx)
    let foreign := rests_on.filter fun name => !written.contains name && !isNativeAxiom name
    return { original with
      rests_on := foreign, is_doubtful := ← foreign.anyM fun name => return !(← collectAxioms name).all standardAxioms.contains
      needs := rests_on.filterMap (byKey.find? · |>.map (·.name))
      meaning := toString (meaningDigest env modules (own.find? original.key).get!)
      -- As it is printed where it stands. A printer that the file declares later may not run in the file itself.
      statement := (← withEnv (checkpoints[original.span]?.elim env (·.state.env)) (Meta.ppExpr (own.find? original.key).get!.type)).pretty 100 }
