"""A measurement beside its target."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return self.at_most is None or self.value <= self.at_most

    def __str__(self) -> str:
        measured = f"{self.what}: {self.value:.3g} {self.unit}"
        if self.at_most is None:
            return f"     {measured}"
        return f"{'ok  ' if self.met else 'MISS'} {measured} (at most {self.at_most:.3g})"


def printed(figures: Iterable[Figure]) -> list[Figure]:
    """Print each as soon as it is measured."""
    kept = []
    for figure in figures:
        print(figure, flush=True)
        kept.append(figure)
    return kept
