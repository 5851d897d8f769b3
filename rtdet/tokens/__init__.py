"""Primal-sketch tokens, their codebook, their templates and the distance transform."""
