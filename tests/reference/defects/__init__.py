"""Named faults of the reference client, one module for a family of checks."""

from reference.variants import Defect, all_defects, defect

__all__ = ["Defect", "all_defects", "defect"]
