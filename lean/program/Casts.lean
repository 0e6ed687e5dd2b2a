/-! Lean prints a cast between numbers as `↑n`, whatever it is a cast to. Its own option would type each bundled map too. -/

open PrettyPrinter Delaborator in
/-- Has this process print them as `(↑n : ℝ)`. A Lean whose printer is built otherwise goes without. -/
def printCastTypes : IO Unit := by
  first
  | exact [``Nat.cast, ``Int.cast, `Rat.cast, `NNRat.cast, `NNReal.toReal, `ENNReal.ofNNReal].forM fun cast =>
      delabAttribute.addBuiltin (`app ++ cast) ``coeDelaborator (withOptionAtCurrPos `pp.coercions.types (.ofBool true) coeDelaborator)
  | exact pure ()
