"""Measurements of speed. Use a quiet machine."""
