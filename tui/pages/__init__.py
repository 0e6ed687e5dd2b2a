"""Full-size views of one side of a run."""
