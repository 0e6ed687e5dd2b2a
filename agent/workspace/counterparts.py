"""What core Lean has in the place of Mathlib's tactics."""

COUNTERPARTS = {
    word: advice
    for words, advice in {
        "ring ring_nf noncomm_ring abel group linear_combination polyrith field_simp": "`grind`, or `ac_rfl`",
        "linarith": "`omega` for `Nat` and `Int`, or `grind`",
        "nlinarith positivity gcongr bound": "`grind` or `omega`, after stating products with such as `Nat.mul_le_mul`",
        "norm_num": "`decide`, `omega` or `simp +arith`",
        "by_contra by_contra! contrapose contrapose!": "`false_or_by_contra`, or `apply Classical.byContradiction`",
        "push_neg push": "`simp only [Classical.not_forall, not_exists, not_and, not_or, Nat.not_lt, Nat.not_le]`",
        "tauto aesop itauto": "`grind` or `simp_all`",
        "use existsi": "`refine ⟨_, ?_⟩` or `exists`",
        "set": "`let` or `generalize h : _ = x`",
        "split_ifs": "`split`, or `repeat' split`",
        "interval_cases fin_cases": "`match` on the value, `omega`, or `decide`",
        "induction' cases'": "`induction … with` or `cases … with`",
        "nth_rewrite nth_rw": "`rw (occs := [n])` or `conv`",
        "simp_rw": "`simp only`",
        "convert congr!": "`congr`, or `simpa using`",
        "zify qify": "`omega`, or `Int.ofNat_inj` with `push_cast`",
        "choose": "`Classical.choose`, or `obtain`",
        "swap": "`rotate_left`",
        "wlog": "`suffices`",
    }.items()
    for word in words.split()
}
