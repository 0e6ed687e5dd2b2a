/-! Code: syntax that can run something of its own when the file is built.

Libraries add commands, attributes and options without end, so of those only the harmless ones are listed. A node is
known by its kind, or by the keyword that the parser read it by, since many kinds have generated names. -/

structure Code where
  range : Range
  what : String
deriving ToJson

def harmlessCommands : List SyntaxNodeKind := [
  ``Parser.Command.declaration, ``Parser.Command.mutual, ``Parser.Command.in, ``Parser.Command.namespace,
  ``Parser.Command.section, ``Parser.Command.end, ``Parser.Command.open, ``Parser.Command.variable,
  ``Parser.Command.universe, ``Parser.Command.include, ``Parser.Command.omit, ``Parser.Command.export,
  ``Parser.Command.attribute, ``Parser.Command.set_option, ``Parser.Command.notation, ``Parser.Command.mixfix,
  ``Parser.Command.moduleDoc, ``Parser.Command.deriving, ``Parser.Command.check, ``Parser.Command.check_failure,
  ``Parser.Command.print, ``Parser.Command.printAxioms, ``Parser.Command.synth, ``Parser.Command.eoi]

def harmlessCommandWords : List String := ["lemma", "alias", "irreducible_def", "proof_wanted", "notation3",
  "grind_pattern", "seal", "unseal", "#reduce", "initialize_simps_projections", "suppress_compilation"]

def harmlessAttributes : List String := ownAttributes ++ ["simp", "grind", "grind!", "grind?", "ext", "congr", "refl",
  "symm", "trans", "instance", "induction_eliminator", "cases_eliminator", "norm_cast", "wf_preprocess",
  "partial_fixpoint_monotone", "spec", "aesop", "gcongr", "mono", "bound", "fun_prop", "continuity", "measurability", "push"]

def harmlessOptions : List Name := [`maxHeartbeats, `maxRecDepth, `synthInstance, `maxSynthPendingDepth,
  `exponentiation, `autoImplicit, `relaxedAutoImplicit, `linter, `pp, `backward, `tactic.hygienic, `grind.warning,
  `mvcgen.warning, `cbv.warning]

/-- Terms and tactics that evaluate what they are given, start a program, read a file or use the network. -/
def runningWords : List String := ["run_tac", "run_conv", "run_tacq", "by_elab", "by_elabq", "eval%", "include_str",
  "native_decide", "bv_decide", "bv_decide?", "bv_check", "from_lrat", "plausible", "polyrith", "idbg", "sudo",
  "#leansearch", "#loogle", "#search", "#statesearch"]

def runningKinds : List SyntaxNodeKind := [``Parser.Term.unsafe, ``Parser.Command.unsafe, `Lean.Parser.Command.meta,
  `Lean.Parser.Command.versoCommentBody]

/-- A tactic evaluates the value of a setting. One that is made of literals and names is mere data, unless it asks for native code. -/
partial def isData : Syntax → Bool
  | .ident _ _ name _ => name != `native
  | .node _ kind parts =>
    let isGlue := match kind with
      | .str _ last => last.startsWith "structInst" ||
        ["null", "group", "num", "str", "hygieneInfo", "hygienicLParen", "paren", "optEllipsis", "dotIdent", "term_^_", "term_*_"].contains last
      | _ => false
    isGlue && parts.all isData
  | _ => true

/-- What makes this very node code, whatever is below it. -/
def danger? (node : Syntax) : IO (Option String) := do
  let kind := node.getKind
  let word := if node[0].isAtom then node[0].getAtomVal else ""
  if runningWords.contains word || runningKinds.contains kind then return some s!"`{(firstAtom? node).getD "doc comment"}`"
  if word == "set_option" then
    let option := if node[1].isIdent then node[1].getId else node[1][0].getId
    return guard (!harmlessOptions.any (·.isPrefixOf option)) *> some s!"the option `{option}`"
  if kind == ``Parser.Term.attrInstance then
    let name := attributeName node
    if harmlessAttributes.contains name || (← Meta.simpExtensionMapRef.get).contains name.toName then return none
    return some s!"the attribute `{name}`"
  if kind matches .str _ "posConfigItem" | .str _ "valConfigItem" then
    unless node.getArgs.all isData do return some s!"the setting `{node[1].getId}`"
  return none

partial def codeBelow (ruler : Ruler) (found : Array Code) (node : Syntax) : IO (Array Code) := do
  let .node _ kind parts := node | return found
  let mut found := found
  if kind != nullKind then
    if let (some what, some range) := (← danger? node, ruler.range? node) then found := found.push { range, what }
  parts.foldlM (codeBelow ruler) found

partial def runningCommands (ruler : Ruler) (command : Syntax) : Array Code :=
  if command.isOfKind ``Parser.Command.in then runningCommands ruler command[0] ++ runningCommands ruler command[2]
  else if command.isOfKind ``Parser.Command.mutual then command[1].getArgs.flatMap (runningCommands ruler)
  else
    let isLeadIn (part : Syntax) := [``Parser.Command.declModifiers, ``Parser.Command.docComment, ``Parser.Term.attributes,
      ``Parser.Term.attrKind].contains (if part.isOfKind nullKind then part[0] else part).getKind
    let word := (command.getArgs.findSome? fun part => guard (!isLeadIn part) *> firstAtom? part).getD ""
    if harmlessCommands.contains command.getKind || harmlessCommandWords.contains word then #[]
    else ((ruler.range? command).map ({ range := ·, what := s!"`{word}`" })).toArray

def codeIn (ruler : Ruler) (command : Syntax) : IO (Array Code) :=
  codeBelow ruler (runningCommands ruler command) command

/-- Whether these constants bring in an action with side effects, under any alias. -/
def hasEffects (env : Environment) (names : Array Name) : Bool :=
  let isEffect (name : Name) := [``IO, ``EIO, ``BaseIO, ``EST].contains name
  let aliased (name : Name) := match env.find? name with
    | some (.defnInfo d) =>
      guard (!isEffect name && d.type.getForallBody.isSort && !d.type.getForallBody.isProp) *> some d.value.getUsedConstants
    | _ => none
  (frontier aliased names).any isEffect

/-- A definition does not run by itself, but some tactics run one that they are given by name. Asked after elaboration. -/
def actionsIn (ruler : Ruler) (before env : Environment) (command : Syntax) : Array Code :=
  let acts := env.constants.foldStage2 (s := false) fun found name info => found ||
    (info matches .defnInfo _ || info matches .opaqueInfo _) && (before.lookUp name).isNone &&
      hasEffects env (mentions env info)
  ((guard acts *> ruler.range? command).map ({ range := ·, what := "an action with side effects" })).toArray
