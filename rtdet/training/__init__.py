"""Learning a model from boxes."""
