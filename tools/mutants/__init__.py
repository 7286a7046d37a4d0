"""Switches off each `if` of a released SDK in turn, and asks whether the suite notices."""
