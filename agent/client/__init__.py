"""What is done to a run from outside its engine: start, watch, steer, fork, export and apply."""
