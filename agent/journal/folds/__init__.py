"""The parts of a run's state. Each is a fold over the events that concern it, and knows no other."""
