/-! Rebuilding the challenge inside the submission's environment.

Each constant of the challenge is bound to a constant of the submission that agrees with it, or else entered again under
a fresh name. So every statement keeps the challenge's meaning, and no generated name has to be guessed. -/

/-- How many `let`s a term begins with, and what follows them. -/
def lets (term : Expr) (count := 0) : Nat × Expr :=
  match term with
  | .letE _ _ _ body _ => lets body (count + 1)
  | _ => (count, term)

/-- `template`, with each `sorry` replaced by what stands in its place in `filled`. All else stays as it is.
The state lists the replacements. Lean copies a `sorry` into implicit arguments, and the copies get the same one. -/
partial def fill (template filled : Expr) : StateM (Array (Expr × Expr)) Expr := do
  unless template.hasSorry do return template
  if template.isSorry then
    let isLabelled := template.getAppNumArgs > 2
    if let some (_, earlier) := (← get).find? fun (hole, answer) => hole == template && !answer.hasLooseBVars then
      if isLabelled then return earlier
    modify (·.push (template, filled))
    return filled
  -- A `do` block keeps the `let` of a mutable variable only if something reads it, as an answer may.
  if let .letE _ _ value body _ := filled then
    let (count, rest) := lets template
    if count < (lets filled).1 && !rest.isSorry && !(template.isLet && template.letValue! == value) then
      return ← fill template (body.instantiate1 value)
  match template, filled with
  | .app f a, .app g b => return .app (← fill f g) (← fill a b)
  | .lam n t b i, .lam _ u c _ => return .lam n (← fill t u) (← fill b c) i
  | .lam n t b i, _ => return .lam n t (← fill b (.app (filled.liftLooseBVars 0 1) (.bvar 0))) i
  | .forallE n t b i, .forallE _ u c _ => return .forallE n (← fill t u) (← fill b c) i
  | .letE n t v b d, .letE _ u w c _ => return .letE n (← fill t u) (← fill v w) (← fill b c) d
  | .proj s i e, .proj _ _ f => return .proj s i (← fill e f)
  | _, _ => return template

structure Binding where
  /-- The challenge's constant, in terms of what came before it. Its holes are still open. -/
  template : ConstantInfo
  /-- The same with its holes filled. -/
  filled : ConstantInfo
  /-- What stands for it in the judge's environment, with the challenge's universe names. -/
  term : Expr
  survives : Bool

structure Comparison where
  env : Environment
  bound : NameMap Binding := {}
  /-- What a disproof must refute. The `template` of an example may have lost hypotheses. -/
  statements : NameMap ConstantInfo := {}
  /-- The submission's constants that stand for one of the challenge's already. -/
  taken : NameSet := {}

def withParts (info : ConstantInfo) (name : Name) (type : Expr) (value : Option Expr) (levelParams := info.levelParams) :
    ConstantInfo :=
  match info, value with
  | .defnInfo d, some value => .defnInfo { d with name, levelParams, type, value, all := [name] }
  | .opaqueInfo o, some value => .opaqueInfo { o with name, levelParams, type, value, all := [name] }
  | _, _ => .axiomInfo { name, levelParams, type, isUnsafe := info.isUnsafe }

def declarationOf : ConstantInfo → Declaration
  | .defnInfo d => .defnDecl d
  | .opaqueInfo o => .opaqueDecl o
  | info => .axiomDecl { info.toConstantVal with isUnsafe := info.isUnsafe }

/-- Ways to name the universes of `own` after those of `original`: by position, and by first appearance.
Any that are left over become zero. Whatever the choice, the kernel compares the results. -/
def alignments (original own : ConstantInfo) : List (List Level) :=
  let order (info : ConstantInfo) := ((collectLevelParams {} info.type).params.toList ++ info.levelParams).eraseDups
  let byPosition := own.levelParams.zip original.levelParams
  let byAppearance := (order own).zip (order original)
  [byPosition, byAppearance].map (fun names => own.levelParams.map fun u => (List.lookup u names).elim .zero .param) |>.eraseDups

/-- A free variable for each binder of a statement, with the term that the binder begins. Then the conclusion. -/
partial def telescope (term : Expr) (found : Array (Expr × Expr) := #[]) : Array (Expr × Expr) × Expr :=
  if !term.isForall then (found, term) else
  let x := Expr.fvar ⟨.num `binder found.size⟩
  telescope (term.bindingBody!.instantiate1 x) (found.push (x, term))

/-- One of `available` for each binder of `guide`, in its order. -/
partial def bindersLike (available : Array (Expr × Expr)) (guide : Expr) : Option (List (Expr × Expr)) := do
  unless guide.isForall do return []
  let name := guide.bindingName!.eraseMacroScopes
  let domain (binder : Expr) := binder.bindingDomain!.replaceLevel fun _ => some .zero
  let named := available.filter (·.2.bindingName!.eraseMacroScopes == name)
  let typed (binders : Array (Expr × Expr)) := binders.filter (domain ·.2 == domain guide)
  let fitting ← [typed named, named, typed available].find? (!·.isEmpty)
  -- An example's own variable comes after the section's variable that it hides.
  let chosen ← fitting[fitting.size - guide.getForallBinderNames.countP (·.eraseMacroScopes == name)]?
  return chosen :: (← bindersLike (available.filter (·.1 != chosen.1)) (guide.bindingBody!.instantiate1 chosen.1))

/-- An example with only the variables that `own` took in, in its order. That can only make a statement stronger. -/
def pruned (template own : ConstantInfo) : Option ConstantInfo := do
  let (binders, conclusion) := telescope template.type
  let kept ← bindersLike binders own.type
  let close (binder : Name → Expr → Expr → BinderInfo → Expr) (body : Expr) := kept.foldr (init := body) fun (x, term) body =>
    binder term.bindingName! term.bindingDomain! (body.abstract #[x]) term.bindingInfo!
  let type := close .forallE conclusion
  let value := (bodyOf template).map fun value => close .lam (value.beta (binders.map (·.1)))
  let both := Expr.app type (value.getD type)
  guard !both.hasFVar
  return withParts template template.name type value (template.levelParams.filter (collectLevelParams {} both).params.contains)

/-- The body of a recursive definition as it was written, if a checked equation vouches for it. -/
def unrolled (env : Environment) (own : ConstantInfo) : Option ConstantInfo := do
  let equation ← env.lookUp (.str own.name "eq_def")
  guard <| own matches .defnInfo _ && equation matches .thmInfo _ && equation.levelParams == own.levelParams
  let rec body (arity : Nat) : Expr → Option Expr
    | .forallE n t b i => (body (arity + 1) b).map (.lam n t · i)
    | statement => do
      let (_, left, right) ← statement.eq?
      guard <| left == mkAppN (.const own.name (own.levelParams.map .param)) ((Array.range arity).reverse.map .bvar)
      return right
  return withParts own own.name own.type (← body 0 equation.type)

namespace Comparison

def translate (c : Comparison) (term : Expr) : Expr :=
  term.replace fun
    | .const name levels => (c.bound.find? name).map fun b => b.term.instantiateLevelParams b.template.levelParams levels
    | _ => none

/-- Binds `template` to the submission's `own`, if they agree. A proof agrees with any proof of its statement. -/
def agree (c : Comparison) (template own : ConstantInfo) (isProof : Bool) : Option Binding := do
  guard <| template.isUnsafe == own.isUnsafe
  guard <| isProof || ConstantKind.ofConstantInfo template == .ofConstantInfo own
  -- A proof may use universes that its statement does not.
  let universes (info : ConstantInfo) := if isProof then (collectLevelParams {} info.type).params.size else info.levelParams.length
  guard <| universes template == universes own
  (alignments template own).findSome? fun levels => do
    let type := own.type.instantiateLevelParams own.levelParams levels
    let value := (bodyOf template).bind fun _ => (bodyOf own).map (·.instantiateLevelParams own.levelParams levels)
    let both := do return (← fill template.type type, ← (bodyOf template).mapM (fill · (value.getD default)))
    let (type, value) ← [both.run' #[], (template.type, bodyOf template)].find? fun (wanted, wantedValue) =>
      sameType c.env template.levelParams wanted type &&
        wantedValue.all fun wantedValue => value.any (sameValue c.env template.levelParams wanted wantedValue ·)
    let filled := withParts template template.name type value
    return { template, filled, term := .const own.name levels, survives := true }

/-- Enters the challenge's own version. If that fails, the name stays undeclared, and nothing that uses it can agree. -/
def copy (c : Comparison) (template : ConstantInfo) : Comparison :=
  let name := freshName c.env template.name
  let env := (check c.env (declarationOf (withParts template name template.type (bodyOf template)))).toOption.getD c.env
  let term := .const name (template.levelParams.map .param)
  { c with env, bound := c.bound.insert template.name { template, filled := template, term, survives := false } }

def agreesOnInductive (c : Comparison) (levelParams : List Name) (parameters : Nat) (types : List InductiveType) : Bool :=
  let agrees (name : Name) (type : Expr) := (c.env.lookUp name).any fun own =>
    own.levelParams.length == levelParams.length &&
      let ownType := own.type.instantiateLevelParams own.levelParams (levelParams.map .param)
      sameType c.env levelParams ((fill (c.translate type) ownType).run' #[]) ownType
  types.all fun type => match c.env.lookUp type.name with
    | some (.inductInfo own) =>
      own.numParams == parameters && own.all == types.map (·.name) && own.ctors == type.ctors.map (·.name) &&
        agrees type.name type.type && type.ctors.all fun constructor => agrees constructor.name constructor.type
    | _ => false

end Comparison

/-- Both versions, in as much detail as it takes to see a difference. -/
def sideBySide (env : Environment) (original yours : Expr) (label := "original") : IO String := do
  let mut options : Options := {}
  for option in [`pp.proofs, `pp.funBinderTypes, `pp.numericTypes, `pp.explicit, `pp.universes] do
    if (← display env original options) != (← display env yours options) then break
    options := options.setBool option true
  let indented (term : Expr) := return (← display env term options).replace "\n" "\n    "
  return s!"\n  {label}:\n    {← indented original}\n  yours:\n    {← indented yours}"

def explainChange (env : Environment) (template own : ConstantInfo) : IO String := do
  let name := shown template.name
  if own.isUnsafe && !template.isUnsafe then return s!"`{name}` is unsafe, so it proves nothing. Write it without `unsafe` or `partial`."
  let typeAgrees := (Comparison.agree { env } (withParts template template.name template.type none) own true).isSome
  unless typeAgrees do
    return s!"The statement of `{name}` has changed. Restore it, and add nothing that changes how it is read \
      (instances, notation, variables, names).{← sideBySide env template.type own.type}"
  let restore := s!"The definition of `{name}` has changed. Restore it: only a `sorry` may be replaced."
  match template, own with
  | .defnInfo a, .defnInfo b =>
    let hint := if (env.lookUp (own.name ++ `_unary)).isSome then " Its termination measure must stay too." else ""
    return restore ++ hint ++ (← sideBySide env a.value b.value)
  | .opaqueInfo a, .opaqueInfo b => return restore ++ (← sideBySide env a.value b.value)
  | .defnInfo _, _ => return s!"`{name}` must stay a definition with a body: not an axiom, `opaque` or `partial`."
  | _, _ => return s!"`{name}` is another kind of declaration than in the original. Restore it."
