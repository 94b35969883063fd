"""Learning rules as objects: Brian2 statements, with an optional rate twin."""
