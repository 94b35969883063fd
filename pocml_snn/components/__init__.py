"""The parts of which a model is composed, a folder each. Only what a folder's `__init__` names is known outside it."""
