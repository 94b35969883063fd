"""Running a Brian2 network in a process of its own, compiled once per shape."""
