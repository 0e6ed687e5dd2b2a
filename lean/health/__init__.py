"""The machine's readiness: installing Lean, and the checks of `doctor`."""
