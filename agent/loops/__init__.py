"""The loops. Each is a function that makes the next move of an attempt."""
