"""Faults that raise nothing."""
