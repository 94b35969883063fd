"""The rate-based oracle: NumPy only, plain arrays in and out."""
