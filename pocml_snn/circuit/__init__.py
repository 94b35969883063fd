"""The Brian2 network: a file per population or pathway."""
