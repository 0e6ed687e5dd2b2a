/-! The process that decides. It runs no code of the submission's, and believes only its own kernel. -/

structure Brief where
  originals : Array Original
  targets : Array String
  /-- The targets that a disproof may settle. -/
  disprovable : Array String
  assumed : Array String
  assumes_open : Bool
  allow_disproof : Bool
  strict : Bool
deriving FromJson

structure Ruling where
  proved : Array String := #[]
  disproved : Array String := #[]
  axioms : Array String := #[]
  assumed : Array String := #[]
  answers : Array (String × String) := #[]
  warnings : Array String := #[]
deriving ToJson

structure Case extends Brief where
  byKey : NameMap Original
  declarations : Array Declaration
  imports : Environment
  importedAxioms : IO.Ref (Std.HashMap Name (Array Name))

namespace Case

def isTarget (case : Case) (original : Original) : Bool := case.targets.contains original.name

def importedAssumptions (case : Case) : NameSet :=
  case.assumed.filter (fun name => !case.originals.any (·.name == name)) |>.foldl (·.insert ·.toName) {}

def walk (case : Case) (s : Submission) (assumed : Array Name := #[]) : BaseIO Walk := return {
  imports := case.imports, env := s.env, unchecked := s.unchecked, imported := case.importedAxioms, own := ← IO.mkRef {}
  assumed := assumed.foldl (·.insert ·) case.importedAssumptions, assumesOpen := case.assumes_open }

def disproofOf (original : Original) (s : Submission) : Option ConstantInfo :=
  s.declared.find? (fun name => name matches .str _ "disproof" && shown name == s!"{original.name}.disproof") |>.bind s.env.lookUp

/-- The submission's constants that could stand for `name`. Lean numbers examples and unnamed instances.

Two opaque constants must never be bound to one, and so become equal. A macro's names change with the text of its call.
Examples are tried in the order of the file, so that none takes the place of a later one that states the same. -/
def candidates (case : Case) (s : Submission) (declared taken : NameSet) (name : Name) (isOpaque : Bool) : Array Name :=
  let namesake := if declared.contains name then #[name] else #[]
  let isInstance (name : Name) :=
    name.isStr && name.getString!.startsWith "inst" && !name.getString!.toList[4]?.any Char.isLower
  if isExample name then
    let number (name : Name) := (name.getString!.splitOn "_").getLast!.toNat?.getD 0
    let free := s.declared.filter (!taken.contains ·)
    (free.filter isExample).qsort (number · < number ·) ++
      free.filter fun other => !isExample other && !case.byKey.contains other && !(privateToUserName other).isInternal
  else if name.hasMacroScopes then
    (namesake ++ s.declared.filter fun other => other != name && other.hasMacroScopes && other.eraseMacroScopes == name.eraseMacroScopes)
      |>.filter (!taken.contains ·)
  else if !isOpaque && isInstance name && case.byKey.contains name then
    namesake ++ s.declared.filter fun other => other != name && !taken.contains other && isInstance other && other.getPrefix == name.getPrefix
  else namesake

def compareInductive (case : Case) (c : Comparison) (declared : NameSet) (levelParams : List Name) (parameters : Nat)
    (types : List InductiveType) : IO Comparison := do
  if types.all (declared.contains ·.name) && c.agreesOnInductive levelParams parameters types then
    return types.foldl (init := c) fun c type =>
      let template := .axiomInfo { name := type.name, levelParams, type := c.translate type.type, isUnsafe := false }
      let binding := { template, filled := template, term := .const type.name (levelParams.map .param), survives := true }
      { c with bound := c.bound.insert type.name binding }
  if types.all fun type => (case.byKey.find? type.name).any (·.failed) then return c
  let name := shown (types.map (·.name)).head!
  let listed (constructors : List (Name × Expr)) := return String.join <| ← constructors.mapM fun (name, type) =>
    return s!"\n    {shown name} : {← display c.env type}"
  let some (.inductInfo own) := c.env.lookUp (types.map (·.name)).head! | reject s!"The type `{name}` of the original file is missing. Restore it."
  let original := types.flatMap fun type => (type.name, type.type) :: type.ctors.map fun k => (k.name, k.type)
  let yours := (own.all.filterMap c.env.lookUp).flatMap fun type => type.name :: type.inductiveVal!.ctors
  reject s!"The type `{name}` has changed. Restore it.\n  original:{← listed original}\n  yours:\
    {← listed (yours.filterMap fun name => (c.env.lookUp name).map (name, ·.type))}"

/-- Every declaration of the challenge must survive, unless it is disproved. -/
def compare (case : Case) (s : Submission) : IO Comparison := do
  let declared : NameSet := s.declared.foldl (·.insert ·) {}
  let walk ← case.walk s
  let examples := compareOfLessAndEq (s.declared.countP isExample) (case.originals.countP (isExample ·.key))
  let answerParts := case.originals.filter (fun o => o.hole && case.isTarget o) |>.flatMap fun o => o.auxiliaries.push o.key
  case.declarations.foldlM (init := { env := s.env }) fun c declaration => do
    if let .inductDecl levelParams parameters types _ := declaration then
      return ← case.compareInductive c declared levelParams parameters types
    let some info := constantOf declaration | return c
    let original := case.byKey.find? info.name
    let template := withParts info info.name (c.translate info.type) ((bodyOf info).map c.translate)
    let c := { c with statements := c.statements.insert info.name template }
    let isProof := info matches .axiomInfo _ && original.all (·.is_proof)
    let mut found : Option Binding := none
    for name in case.candidates s declared c.taken info.name (isOpaque := !isProof && !info matches .defnInfo _) do
      let some own := s.env.lookUp name | continue
      let isAnswer := answerParts.contains info.name
      let some binding := (guard isAnswer *> unrolled s.env own).bind (c.agree template · isProof) <|> c.agree template own isProof <|>
        (guard (isExample info.name) *> pruned template own).bind (c.agree · own isProof) | continue
      -- If examples were added, then of two that state the same, the finished one is meant.
      let settled ← pure (!isExample info.name || examples != .gt || !original.any case.isTarget) <||> (·.isNone) <$> walk.forbidden name
      if settled || found.isNone then found := some binding
      if settled then break
    if let some binding := found then
      return { c with bound := c.bound.insert info.name binding, taken := c.taken.insert binding.term.constName! }
    if let some original := original.filter (!·.failed) then
      unless case.originals.any fun o => (o.key == original.key || original.generated_by == some o.name) && case.isTarget o && (disproofOf o s).isSome do
        if let some own := (s.env.lookUp info.name).filter fun _ => declared.contains info.name then
          if !isExample info.name || examples != .lt && !c.taken.contains info.name then
            reject (← explainChange c.env template own)
        let moved := s.declared.find? fun name => name.isStr && info.name.isStr && name.getString! == info.name.getString! &&
          !case.byKey.contains name && !isExample name
        let hint := moved.elim "" (s!" The file has `{shown ·}`, which differs in its namespace or in being private.")
        reject s!"`{original.name}` is missing.{hint} Every declaration of the original must stay, under its full name and \
          with its statement:\n    {← display c.env template.type}"
    return c.copy template

def explainAxiom (case : Case) (w : Walk) (subject : String) (name culprit : Name) : IO String := do
  let route ← w.route name culprit
  let short := if route.length ≤ 6 then route.map (s!"`{shown ·}`") else
    (route.take 3).map (s!"`{shown ·}`") ++ "…" :: (route.drop (route.length - 2)).map (s!"`{shown ·}`")
  let through := if route.isEmpty then "" else s!", through {" → ".intercalate short}"
  if culprit == ``sorryAx then
    let sibling := route.findSome? fun step => (case.byKey.find? step).filter fun o => o.isOpen && !case.isTarget o
    return s!"{subject} rests on a `sorry`{through}. " ++
      sibling.elim "Finish that part." (s!"`{·.name}` is open and was not assumed: prove it too, or do without it.")
  if nativeConstants.contains culprit || culprit == `Lean.trustCompiler || isNativeAxiom culprit then
    return s!"{subject} trusts compiled code (the axiom `{shown culprit}`{through}), as `native_decide` and `bv_decide` do. \
      Use `decide +kernel` or another proof that the kernel checks."
  let note := if (case.byKey.find? culprit).any (·.is_axiom) then " The original declares it, but it was not assumed." else ""
  let what := if name == culprit then "is an axiom" else s!"uses the axiom `{shown culprit}`{through}"
  return s!"{subject} {what}.{note} Only `propext`, `Classical.choice` and `Quot.sound` are allowed."

/-- The constants on which a target's verdict rests, and whether they disprove it. -/
def settle (case : Case) (s : Submission) (c : Comparison) (w : Walk) (target : Original) : IO (Array Name × Bool) := do
  let some binding := c.bound.find? target.key | reject s!"`{target.name}` is missing."
  let fault (subject : String) (names : Array Name) : IO (Option String) := do
    if w.assumed.isEmpty then w.sweep names
    names.findSomeM? fun name => do
      (← w.forbidden name).mapM (case.explainAxiom w (if name == names[0]! then subject else s!"`{shown name}`") name)
  let auxiliaries := target.auxiliaries.map fun name => ((c.bound.find? name).filter (·.survives)).elim name (·.term.constName!)
  let equations := (auxiliaries.push binding.term.constName!).map (Name.str · "eq_def")
  let proof := #[binding.term.constName!] ++ (auxiliaries ++ equations).filter fun name =>
    (s.env.lookUp name).any fun info => !info.isUnsafe && !info.isPartial
  let unproved ← if binding.survives then fault s!"`{target.name}`" proof else pure (some s!"`{target.name}` is missing or has changed.")
  let some unproved := unproved | do
    unless proves c.env binding.filled.levelParams binding.filled.type binding.term do
      reject s!"The kernel does not accept `{target.name}` as a proof of the original statement."
    return (proof, false)
  let some disproof := disproofOf target s | reject unproved
  unless case.allow_disproof do reject s!"{unproved} A disproof does not count here: disproofs are not allowed."
  unless case.disprovable.contains target.name do
    reject s!"{unproved} A statement with an answer to fill in cannot be disproved: that would only refute your own answer."
  if let some reason ← fault s!"`{shown disproof.name}`" #[disproof.name] then reject reason
  let statement := (c.statements.find? target.key).get!
  unless refutes c.env statement disproof do
    reject s!"`{shown disproof.name}` does not state the negation of `{target.name}`. State `¬ (…)` of the whole statement.\
      {← sideBySide c.env (mkNot statement.type) disproof.type (label := "expected")}"
  return (#[disproof.name], true)

/-- Only what a declaration newly mentions can make it worse than it was. -/
def checkBystander (case : Case) (c : Comparison) (w : Walk) (survivors : NameSet) (original : Original) : IO Unit := do
  let some binding := (c.bound.find? original.key).filter (·.survives) | return
  let name := binding.term.constName!
  let isAxiom (name : Name) := w.env.lookUp name matches some (.axiomInfo _) && !w.unchecked.contains name
  let inside (name : Name) := if w.isImported name || survivors.contains name || isAxiom name then none else w.uses name
  let before : NameHashSet := original.uses.foldl (init := {}) fun all used =>
    (all.insert used).insert ((c.bound.find? used).elim used (·.term.constName!))
  if (w.env.lookUp name).any (·.isUnsafe) then return
  for used in frontier inside (w.uses name) ++ (if isAxiom name then #[name] else #[]) do
    if before.contains used || original.ownsNativeAxiom name used then continue
    if let some culprit := (← w.axioms used).find? fun a => !w.isStandard a && !(original.isOpen && (a == ``sorryAx || w.permits a)) then
      reject s!"{← case.explainAxiom w s!"`{original.name}`" name culprit} It did not need this in the original."

def answers (case : Case) (c : Comparison) (isAdded : Name → Bool) : IO (Array (String × String)) := do
  let holes := case.originals.filter fun o => o.hole && case.isTarget o
  if holes.isEmpty then return #[]
  let bindings (keys : Array Name) := keys.filterMap c.bound.find?
  let parts := bindings (holes.filter (!·.is_proof) |>.flatMap fun o => o.auxiliaries.push o.key)
  let names (bindings : Array Binding) : NameSet := bindings.foldl (·.insert ·.term.constName!) {}
  let a : Answers := {
    env := c.env, isAdded, isImported := (case.imports.lookUp · |>.isSome), holes := names parts, blanks := names (parts.filter fun part => (bodyOf part.template).any (·.isSorry)) }
  let relevant := case.originals.filter fun o => case.isTarget o || case.originals.any fun t => case.isTarget t && t.needs.contains o.name
  for binding in bindings (relevant.map (·.key)) do
    let inBody := (bodyOf binding.template).any fun template => (bodyOf binding.filled).any (a.restated template ·)
    if inBody || a.restated binding.template.type binding.filled.type then
      reject s!"The answer in `{shown binding.template.name}` only restates the question. Work the answer out and give it \
        explicitly: for a proposition without variables, `True` or `False`."
  (bindings ((holes.filter (·.generated_by.isNone)).map (·.key))).mapM fun binding => return (shown binding.template.name, ← a.describe binding)

/-- The first `shared` spans of the submission are the challenge's own text, so nothing in them can have got worse. -/
def decide (case : Case) (shared : Nat) (s : Submission) : IO Ruling := do
  let c ← case.compare s
  let survivor (key : Name) := (c.bound.find? key).bind fun b => if b.survives then b.term.constName? else none
  -- No proof can name an example, and what stands for one may state more than it did.
  let assumptions := case.originals.filter fun o => case.assumed.contains o.name && !isExample o.key
  let w ← case.walk s (assumptions.filterMap (survivor ·.key))
  let mut ruling : Ruling := {}
  let mut axioms : NameSet := {}
  let mut faults := #[]
  let (generated, written) := (case.originals.filter case.isTarget).partition (·.generated_by.isSome)
  for target in written ++ generated do
    if target.generated_by.any ruling.disproved.contains then continue
    match ← (case.settle s c w target).toBaseIO with
    | .error fault => faults := faults.push (toString fault)
    | .ok (names, disproved) =>
      ruling := if disproved then { ruling with disproved := ruling.disproved.push target.name }
        else { ruling with proved := ruling.proved.push target.name }
      for name in names do axioms := (← w.axioms name).foldl (·.insert ·) axioms
  unless faults.isEmpty do reject ("\n".intercalate faults.toList)
  let survivors : NameSet := case.originals.foldl (init := {}) fun all o => all.insert ((survivor o.key).getD o.key)
  for original in case.originals do
    unless case.isTarget original || original.failed || original.span < shared do case.checkBystander c w survivors original
  let known : NameSet := case.originals.foldl (fun all o => o.auxiliaries.foldl (·.insert ·) all) survivors
  let isAdded (name : Name) := !w.isImported name && !known.contains name
  for name in s.declared.filter isAdded do
    let some info := s.env.lookUp name | continue
    if info.isUnsafe then continue
    let isOwnFault := info matches .axiomInfo _ || (w.uses name).contains ``sorryAx
    unless isOwnFault || case.strict do continue
    if case.originals.any fun o => (survivor o.key).any (o.ownsNativeAxiom · name) && !case.isTarget o then continue
    let some culprit ← w.forbidden name | continue
    if case.strict then reject s!"{← case.explainAxiom w s!"`{shown name}`" name culprit} Or delete it: strict checking allows no such declaration, used or not."
    ruling := { ruling with warnings := ruling.warnings.push s!"`{shown name}` is not proved. No target uses it." }
  let (standard, assumed) := (axioms.toArray.qsort Name.lt).partition w.isStandard
  -- A `sorry` can come to lie in a lemma that Lean has made for the theorem.
  let written (name : Name) := shown <| ((prefixes (privateToUserName name)).find? (!·.isInternalDetail) |>.filter fun _ => w.isImported name).getD name
  return { ruling with axioms := standard.map shown, assumed := (assumed.map written).toList.eraseDups.toArray, answers := ← case.answers c isAdded }

/-- What the statements need from the imports that no proof could make up for, as `[target, axiom, through]`. -/
def obstacles (case : Case) : IO (Array (Array String)) := do
  let w ← case.walk { env := case.imports }
  (case.originals.filter case.isTarget).filterMapM fun target => target.rests_on.findSomeM? fun name => do
    return (← w.forbidden name).map fun culprit => #[target.name, shown culprit, shown name]

end Case

/-- A kernel that accepted everything, or nothing, must not go unnoticed. -/
def probe (env : Environment) : IO Unit := do
  let identity := Expr.lam `p (.sort 0) (.bvar 0) .default
  unless proves env [] (.forallE `p (.sort 0) (.sort 0) .default) identity && !proves env [] (.sort 0) identity do
    reject "the kernel gave a wrong answer on a known case"

def judge : IO Unit := do
  let some (imports, _) ← loadImports (← receive Start) | return
  probe imports
  let brief ← receive Brief
  let declarations ← Wire.fold #[] (return ·.push ·)
  let byKey := brief.originals.foldl (fun all o => all.insert o.key o) {}
  let case : Case := { brief with byKey, declarations, imports, importedAxioms := ← IO.mkRef {} }
  let unknown := case.importedAssumptions.toArray.filter (imports.lookUp · |>.isNone) |>.map shown
  let obstacles ← case.obstacles
  repeat
    let request ← (← IO.getStdin).getLine
    if request.isEmpty then break
    if request == "inspect\n" then
      say (Json.mkObj [("unknown", toJson unknown), ("obstacles", toJson obstacles)]).compress
      continue
    let shared ← receive Nat
    match ← (Wire.fold { env := imports } Submission.add >>= case.decide shared).toBaseIO with
    | .ok ruling => say (toJson ruling).compress
    | .error (.userError reason) => say (Json.mkObj [("rejection", reason)]).compress
    | .error _ => throw (.userError "The kernel ran out of stack or memory.")
