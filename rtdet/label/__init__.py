"""Labelling: from one drawn box to training data."""
