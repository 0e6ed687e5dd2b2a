"""The parts of a run's screen: the four panes, their layout, and the lines around them."""
