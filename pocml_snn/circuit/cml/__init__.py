"""The Cognitive Map Learner of a fully observed world (Eq 1 to 4), as a Brian2 network."""
