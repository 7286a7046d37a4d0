"""Named faults of the reference client, by the family of the checks that catch them."""

from reference.variants import Defect, all_defects, defect

__all__ = ["Defect", "all_defects", "defect"]
