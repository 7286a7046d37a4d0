"""Legal variants of the reference client, one module for a family of checks."""

from reference.variants import all_behaviours, behaves

__all__ = ["all_behaviours", "behaves"]
