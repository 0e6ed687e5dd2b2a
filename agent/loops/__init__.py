"""The loops, and the moves that they are made of."""
