"""What the keys do to a run, a topic a file. A method `action_NAME` serves the action of that name."""
