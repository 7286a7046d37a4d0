"""What a case rests on, and what its failure costs a user."""

from typing import Literal, get_args

Level = Literal["must", "should", "safety", "policy"]
Harm = Literal["leak", "wrong-result", "hang", "unusable", "litter", "delay", "letter"]

#: Gravest first.
HARMS: tuple[Harm, ...] = get_args(Harm)
LEVELS: tuple[Level, ...] = ("must", "safety", "should", "policy")
