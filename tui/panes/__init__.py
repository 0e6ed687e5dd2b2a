"""The parts of the screen of a run."""
