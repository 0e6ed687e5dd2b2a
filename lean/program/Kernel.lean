/-! Sending a submission's declarations through the kernel again. -/

/-- The only way in which anything enters the judge's environment. -/
def check (env : Environment) (declaration : Declaration) (heartbeats : USize := 0) : Except Kernel.Exception Environment := by
  -- Lean 4.33 added a limit on depth. Zero means no limit.
  first
  | exact env.addDeclCore (maxHeartbeats := heartbeats) (maxRecDepth := 0) (decl := declaration) (cancelTk? := none)
  | exact env.addDeclCore (maxHeartbeats := heartbeats) (decl := declaration) (cancelTk? := none)

partial def freshName (env : Environment) (base : Name) (number := 0) : Name :=
  let name := Name.num `challenge number ++ base.eraseMacroScopes
  if (env.lookUp name).isSome then freshName env base (number + 1) else name

def proves (env : Environment) (levelParams : List Name) (statement proof : Expr) (heartbeats : USize := 0) : Bool :=
  let name := freshName env `verdict
  check env (.defnDecl { name, levelParams, type := statement, value := proof, hints := .opaque, safety := .safe }) heartbeats
    matches .ok _

/-- Two versions of one text agree almost at sight. Two different ones could keep the kernel computing for days. -/
def comparisonHeartbeats : USize := 20000000

def sameType (env : Environment) (levelParams : List Name) (A B : Expr) : Bool :=
  A == B || proves env levelParams (.forallE `h A B .default) (.lam `h A (.bvar 0) .default) comparisonHeartbeats

/-- `a` and `b` are the same if `∀ P, P a` and `∀ P, P b` are. -/
def sameValue (env : Environment) (levelParams : List Name) (type a b : Expr) : Bool :=
  let holds (value : Expr) := Expr.forallE `P (.forallE `x type (.sort 0) .default) (.app (.bvar 0) value) .default
  sameType env levelParams (holds a) (holds b)

/-- Only for terms that the kernel has checked. -/
def same (env : Environment) (a b : Expr) (context : LocalContext := {}) : Bool :=
  a == b || Kernel.isDefEq env context a b matches .ok true

def display (env : Environment) (term : Expr) (options : Options := {}) : IO String :=
  return (← ppExprWithInfos { env, opts := options } term).fmt.pretty 100

def reject (reason : String) : IO α := throw (.userError reason)

/-- The declaration of a single constant, as that constant. -/
def constantOf : Declaration → Option ConstantInfo
  | .axiomDecl a => some (.axiomInfo a)
  | .thmDecl t => some (.thmInfo t)
  | .defnDecl d => some (.defnInfo d)
  | .opaqueDecl o => some (.opaqueInfo o)
  | _ => none

/-- The kernel would run compiled code for these. Up to Lean 4.28, `native_decide` is built on them. -/
def nativeConstants : Array Name := #[`Lean.ofReduceBool, `Lean.ofReduceNat, `Lean.reduceBool, `Lean.reduceNat]

structure Submission where
  env : Environment
  declared : Array Name := #[]
  /-- Constants that lean on compiled code are entered as axioms. This is what they mentioned. -/
  unchecked : NameMap (Array Name) := {}

def Submission.add (s : Submission) (declaration : Declaration) : IO Submission := do
  let names := declaration.getTopLevelNames
  let mut s := { s with declared := s.declared ++ names.toArray }
  let mut declaration := declaration
  if let some info := constantOf declaration then
    if let some earlier := s.env.lookUp info.name then
      -- A `module` does not see all of its imports, so Lean may derive one of their lemmas a second time.
      if earlier matches .thmInfo _ && info matches .thmInfo _ && earlier.type == info.type then return s
    let used := mentions s.env info
    if nativeConstants.any used.contains then
      -- Only what came before, so that no cycle gets in.
      s := { s with unchecked := s.unchecked.insert info.name (used.filter fun name => (s.env.lookUp name).isSome) }
      declaration := .axiomDecl { info.toConstantVal with isUnsafe := info.isUnsafe }
  match check s.env declaration with
  | .ok env => return { s with env }
  | .error (.alreadyDeclared _ name) =>
    reject s!"`{shown name}` already exists in the imports of the original file. Keep those imports, and do not declare it again."
  | .error .deepRecursion | .error .excessiveMemory => throw (.resourceExhausted none 0 "")
  | .error failure =>
    let detail ← (failure.toMessageData {}).toString
    reject s!"Lean's kernel refuses `{shown (names.headD .anonymous)}` when it checks the file again. Do not bypass the kernel.\n{detail}"
