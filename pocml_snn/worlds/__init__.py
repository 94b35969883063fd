"""Worlds, the walks taken in them, and the files that describe either."""
