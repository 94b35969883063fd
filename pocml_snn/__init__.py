"""A spiking Partially Observable Cognitive Map Learner."""
