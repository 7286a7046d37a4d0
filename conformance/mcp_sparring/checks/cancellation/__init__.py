"""Cancelling, time-outs and progress."""
