"""A terminal co-prover for Lean 4."""
