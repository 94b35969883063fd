"""Models that the POCML is compared with."""
