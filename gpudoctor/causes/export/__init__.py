"""Failures in turning a model into another format."""
