"""Reproducing the two papers' figures."""
