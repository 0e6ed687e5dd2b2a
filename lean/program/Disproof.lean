/-! Turning a disproof into a proof of `¬ statement`. The kernel checks the result, so a slip here can only reject. -/

def headNormal (env : Environment) (context : LocalContext) (term : Expr) : Expr :=
  (Kernel.whnf env context term).toOption.getD term

/-- `fun x : type => body`, where `body` is built with `x` in the context. -/
def bind (context : LocalContext) (type : Expr) (body : LocalContext → Expr → Option Expr) : Option Expr := do
  let x : FVarId := ⟨.num `bound context.decls.size⟩
  return .lam `x type ((← body (context.mkLocalDecl x `x type) (.fvar x)).abstract #[.fvar x]) .default

/-- A proof of `False` from `p : P` and `q : Q`, where one is the other's negation, pushed inwards any distance. -/
partial def contradiction (env : Environment) (context : LocalContext) (P p Q q : Expr) : Option Expr :=
  let (P, Q) := (headNormal env context P, headNormal env context Q)
  direct P p Q q <|> direct Q q P p <|> pushed P p Q q <|> pushed Q q P p
where
  absurdity := mkConst ``False
  direct (P p Q q : Expr) : Option Expr := do
    guard <| Q.isForall && same env Q (.forallE `h P absurdity .default) context
    return .app q p
  /-- Takes `Q` apart. -/
  pushed (P p Q q : Expr) : Option Expr := do
    let half (i : Nat) (proof : Expr) := Expr.proj ``And i proof
    match P, Q with
    | .forallE _ A B _, .app (.app (.const ``Exists levels) A') R =>
      guard <| same env A A' context
      let use ← bind context A fun context x => bind context (R.beta #[x]) fun context r =>
        contradiction env context (B.instantiate1 x) (.app p x) (R.beta #[x]) r
      return mkApp5 (.const ``Exists.elim levels) A R absurdity q use
    | .forallE _ A B _, .app (.app (.const ``And _) A') R =>
      guard <| same env A A' context
      contradiction env context (B.instantiate1 (half 0 q)) (.app p (half 0 q)) R (half 1 q)
    | .app (.app (.const ``And _) A) B, .app (.app (.const ``Or _) R) S =>
      let left ← bind context R (contradiction env · A (half 0 p) R ·)
      let right ← bind context S (contradiction env · B (half 1 p) S ·)
      return mkApp6 (mkConst ``Or.elim) R S absurdity q left right
    | _, _ => none

def refutes (env : Environment) (target disproof : ConstantInfo) : Bool :=
  let own := disproof.levelParams.map Level.param
  -- A statement about every universe is false once it fails in one.
  let instances := [0, 1, 2].map fun n => (target.levelParams.map fun _ => Level.ofNat n, own)
  ((alignments target disproof).map (target.levelParams.map Level.param, ·) ++ instances).any fun (levels, ownLevels) =>
    let statement := target.type.instantiateLevelParams target.levelParams levels
    let claim := disproof.type.instantiateLevelParams disproof.levelParams ownLevels
    let proof := bind {} statement (contradiction env · statement · claim (.const disproof.name ownLevels))
    proof.any (proves env (target.levelParams ++ disproof.levelParams).eraseDups (mkNot statement))
