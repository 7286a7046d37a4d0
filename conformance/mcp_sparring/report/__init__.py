"""The stored report of a run, and the views made from it."""
