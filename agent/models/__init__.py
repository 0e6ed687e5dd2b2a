"""The models that can take the prover's seat, behind one interface."""
