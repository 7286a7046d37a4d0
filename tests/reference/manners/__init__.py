"""Legal but unusual ways to behave, which no policy names. No check may hold one against a client."""

from reference.variants import all_manners, manner

__all__ = ["all_manners", "manner"]
