"""Timing the detector on the machine that it will run on."""
