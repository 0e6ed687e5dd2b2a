/-! Declarations as lines of text, with their sharing kept.

A line is `[names, levels, terms, declaration?]`. The first three extend tables that last for the whole stream, and
an entry refers only to earlier ones. Whatever a hostile writer sends is read as ordinary terms or refused. -/

/-- The mark tells our lines from whatever else the submission prints. -/
def say (line : String) : IO Unit := do
  let out ← IO.getStdout
  out.putStr ("\ncoprover:" ++ line ++ "\n")
  out.flush

def receive (α : Type) [FromJson α] : IO α := do
  IO.ofExcept (Json.parse (← (← IO.getStdin).getLine) >>= fromJson?)

-- Lean's own instances lose macro scopes and some escapes.
instance (priority := high) : ToJson Name where
  toJson name := .arr <| name.components.toArray.map fun
    | .num _ n => toJson n
    | part => toJson part.getString!

instance (priority := high) : FromJson Name where
  fromJson? json := do
    (← json.getArr?).foldlM (init := .anonymous) fun
      | name, .str s => pure (.str name s)
      | name, part => .num name <$> part.getNat?

namespace Wire

structure Writer where
  names : Std.HashMap Name Nat := {}
  levels : Std.HashMap Level Nat := {}
  terms : ExprStructMap Nat := {}
  newNames : Array Json := #[]
  newLevels : Array Json := #[]
  newTerms : Array Json := #[]
  written : NameSet := {}

abbrev WriteM := StateRefT Writer IO

def flush (declaration : Json) : WriteM Unit := do
  let line ← modifyGet fun w =>
    (Json.arr #[.arr w.newNames, .arr w.newLevels, .arr w.newTerms, declaration],
      { w with newNames := #[], newLevels := #[], newTerms := #[] })
  say line.compress

@[inline] def number (n : Nat) : Json := .num ⟨n, 0⟩

def writeName (name : Name) : WriteM Json := do
  if let some index := (← get).names[name]? then return number index
  modifyGet fun w =>
    (number w.names.size, { w with names := w.names.insert name w.names.size, newNames := w.newNames.push (toJson name) })

partial def writeLevel (level : Level) : WriteM Json := do
  if let some index := (← get).levels[level]? then return number index
  let entry : Array Json ← match level with
    | .zero => pure #[Json.str "0"]
    | .succ a => pure #[Json.str "+", ← writeLevel a]
    | .max a b => pure #[Json.str "max", ← writeLevel a, ← writeLevel b]
    | .imax a b => pure #[Json.str "imax", ← writeLevel a, ← writeLevel b]
    | .param name => pure #[Json.str "u", ← writeName name]
    | .mvar _ => throw (.userError "a declaration holds a universe metavariable")
  modifyGet fun w =>
    (number w.levels.size, { w with levels := w.levels.insert level w.levels.size, newLevels := w.newLevels.push (.arr entry) })

def binderInfos : Array BinderInfo := #[.default, .implicit, .strictImplicit, .instImplicit]

partial def writeTerm (term : Expr) : WriteM Json := do
  if let .mdata _ inner := term then return ← writeTerm inner
  if let some index := (← get).terms[ExprStructEq.mk term]? then return number index
  let entry : Array Json ← match term with
    | .app f a => pure #[← writeTerm f, ← writeTerm a]
    | .bvar i => pure #[Json.str "#", number i]
    | .sort level => pure #[Json.str "sort", ← writeLevel level]
    | .const name levels => pure #[Json.str "const", ← writeName name, .arr (← levels.toArray.mapM writeLevel)]
    | .lam n t b i => pure #[Json.str "fun", ← writeName n, ← writeTerm t, ← writeTerm b, number i.toUInt64.toNat]
    | .forallE n t b i => pure #[Json.str "all", ← writeName n, ← writeTerm t, ← writeTerm b, number i.toUInt64.toNat]
    | .letE n t v b _ => pure #[Json.str "let", ← writeName n, ← writeTerm t, ← writeTerm v, ← writeTerm b]
    | .lit (.natVal n) => pure #[Json.str "nat", number n]
    | .lit (.strVal s) => pure #[Json.str "str", .str s]
    | .proj s i e => pure #[Json.str "proj", ← writeName s, number i, ← writeTerm e]
    | _ => throw (.userError "a declaration holds a free variable or a metavariable")
  let index ← modifyGet fun w =>
    (w.terms.size, { w with terms := w.terms.insert ⟨term⟩ w.terms.size, newTerms := w.newTerms.push (.arr entry) })
  if index % 8192 == 8191 then flush .null
  return number index

def writeSignature (c : ConstantVal) : WriteM Json :=
  return .arr #[← writeName c.name, .arr (← c.levelParams.toArray.mapM writeName), ← writeTerm c.type]

/-- `find` knows the file's own constants. Each is written after those that it mentions. -/
partial def writeConstant (find : Name → Option ConstantInfo) (name : Name) : WriteM Unit := do
  if (← get).written.contains name then return
  let some info := find name | return
  modify fun w => { w with written := w.written.insert name }
  let after (terms : Array Expr) := terms.forM (·.getUsedConstants.forM (writeConstant find))
  let single (kind : String) (value : Option Expr) (hints : Json := .null) : WriteM Unit := do
    after (#[info.type] ++ value.toArray)
    flush (.arr #[kind, ← writeSignature info.toConstantVal, (← value.mapM writeTerm).getD .null, hints])
  match info with
  | .ctorInfo c => writeConstant find c.induct
  | .recInfo r => r.all.forM (writeConstant find)
  | .inductInfo i =>
    let families := i.all.toArray.filterMap find |>.map fun type =>
      (type, type.inductiveVal!.ctors.toArray.filterMap find)
    modify fun w => { w with written := i.all.foldl (·.insert ·) w.written }
    after (families.flatMap fun (type, constructors) => (constructors.push type).map (·.type))
    let families ← families.mapM fun (type, constructors) =>
      return Json.arr (← (#[type] ++ constructors).mapM (writeSignature ·.toConstantVal))
    flush (.arr #["inductive", .arr families, number i.numParams, .bool i.isUnsafe])
  | _ =>
    -- The logic cannot use these, so only their types matter.
    if info.isUnsafe || info.isPartial then return ← single "unsafe" none
    match info with
    | .thmInfo t => single "theorem" t.value
    | .opaqueInfo o => single "opaque" o.value
    | .defnInfo d => single "def" d.value <| match d.hints with
      | .regular height => number height.toNat
      | .abbrev => "abbrev"
      | .opaque => .null
    | _ => single "axiom" none

structure Reader where
  names : Array Name := #[]
  levels : Array Level := #[]
  terms : Array Expr := #[]

@[inline] def lookUp (table : Array α) : Json → Except String α
  | .num ⟨.ofNat index, 0⟩ => if h : index < table.size then .ok table[index] else .error "a reference leads nowhere"
  | _ => .error "a reference is not a number"

def readLevel (names : Array Name) (levels : Array Level) : Json → Except String Level
  | .arr #[.str "0"] => pure .zero
  | .arr #[.str "+", a] => .succ <$> lookUp levels a
  | .arr #[.str "max", a, b] => return .max (← lookUp levels a) (← lookUp levels b)
  | .arr #[.str "imax", a, b] => return .imax (← lookUp levels a) (← lookUp levels b)
  | .arr #[.str "u", name] => .param <$> lookUp names name
  | _ => throw "a universe level is malformed"

def readTerm (names : Array Name) (levels : Array Level) (terms : Array Expr) (entry : Json) : Except String Expr := do
  let parts ← entry.getArr?
  let term (i : Nat) := lookUp terms (parts.getD i .null)
  let part (i : Nat) := parts.getD i .null
  let .str kind := part 0 | return .app (← term 0) (← term 1)
  match kind with
  | "fun" => return .lam (← lookUp names (part 1)) (← term 2) (← term 3) (← lookUp binderInfos (part 4))
  | "all" => return .forallE (← lookUp names (part 1)) (← term 2) (← term 3) (← lookUp binderInfos (part 4))
  | "const" => return .const (← lookUp names (part 1)) (← (← (part 2).getArr?).mapM (lookUp levels)).toList
  | "let" => return .letE (← lookUp names (part 1)) (← term 2) (← term 3) (← term 4) false
  | "proj" => return .proj (← lookUp names (part 1)) (← small (part 2)) (← term 3)
  | "#" => .bvar <$> small (part 1)
  | "sort" => .sort <$> lookUp levels (part 1)
  | "nat" => mkRawNatLit <$> (part 1).getNat?
  | "str" => mkStrLit <$> (part 1).getStr?
  | _ => throw "a term is malformed"
where
  /-- The kernel keeps these in machine words. -/
  small (json : Json) : Except String Nat := do
    let n ← json.getNat?
    if n < 1000000 then return n else throw "an index is too large"

def Reader.signature (r : Reader) : Json → Except String ConstantVal
  | .arr #[name, .arr parameters, type] => return {
      name := ← lookUp r.names name
      levelParams := (← parameters.mapM (lookUp r.names)).toList
      type := ← lookUp r.terms type }
  | _ => throw "a signature is malformed"

def Reader.inductive (r : Reader) (families : Array Json) (parameters : Nat) (isUnsafe : Bool) :
    Except String Declaration := do
  let families ← families.mapM fun family => do
    let type :: constructors := (← (← family.getArr?).mapM r.signature).toList | throw "an inductive type is malformed"
    return (type, constructors)
  let some (first, _) := families[0]? | throw "an inductive type is malformed"
  if parameters ≥ 1000000 then throw "an index is too large"
  let types := families.toList.map fun (type, constructors) =>
    { name := type.name, type := type.type, ctors := constructors.map fun c => { name := c.name, type := c.type } }
  return .inductDecl first.levelParams parameters types isUnsafe

def Reader.declaration (r : Reader) (json : Json) : Except String Declaration := do
  let .arr #[.str kind, head, value, extra] := json | throw "a declaration is malformed"
  if kind == "inductive" then return ← r.inductive (← head.getArr?) (← value.getNat?) (← extra.getBool?)
  let c ← r.signature head
  match kind with
  | "axiom" => return .axiomDecl { c with isUnsafe := false }
  | "unsafe" => return .axiomDecl { c with isUnsafe := true }
  | "theorem" => return .thmDecl { c with value := ← lookUp r.terms value }
  | "opaque" => return .opaqueDecl { c with value := ← lookUp r.terms value, isUnsafe := false }
  | "def" =>
    let hints := match extra with
      | .num height => .regular height.mantissa.toNat.toUInt32
      | .str _ => .abbrev
      | _ => .opaque
    return .defnDecl { c with value := ← lookUp r.terms value, hints, safety := .safe }
  | _ => throw "a declaration is malformed"

def Reader.read (r : Reader) (line : String) : Except String (Reader × Option Declaration) := do
  let .arr #[.arr newNames, .arr newLevels, .arr newTerms, declaration] ← Json.parse line | throw "a line is malformed"
  let ⟨names, levels, terms⟩ := r
  let names ← newNames.foldlM (init := names) fun names entry => names.push <$> fromJson? entry
  let levels ← newLevels.foldlM (init := levels) fun levels entry => do return levels.push (← readLevel names levels entry)
  let terms ← newTerms.foldlM (init := terms) fun terms entry => do return terms.push (← readTerm names levels terms entry)
  let r : Reader := ⟨names, levels, terms⟩
  if declaration.isNull then return (r, none)
  return (r, some (← r.declaration declaration))

/-- Reads up to an empty line, also after a failure, so that the next stream starts in the right place. -/
partial def fold (state : σ) (step : σ → Declaration → IO σ) (r : Reader := {}) : IO σ := do
  let line ← (← IO.getStdin).getLine
  if line.utf8ByteSize ≤ 1 then return state
  let next : IO (Reader × σ) := do
    let (r, declaration) ← IO.ofExcept <| (r.read line).mapError (s!"The compiled file cannot be read: {·}.")
    let some declaration := declaration | return (r, state)
    return (r, ← step state declaration)
  match ← next.toBaseIO with
  | .ok (r, state) => fold state step r
  | .error failure =>
    while (← (← IO.getStdin).getLine).utf8ByteSize > 1 do pure ()
    throw failure

end Wire
