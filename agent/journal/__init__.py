"""The record of a run: typed events in an append-only file, and the state that they fold into."""
