"""What a reader made of the mutants that no case noticed."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from tools.mutants.record import Record
from tools.mutants.switches import Mutant


class Reading(BaseModel):
    """Each table is keyed by a mutant's name."""

    model_config = ConfigDict(extra="forbid")

    #: Why neither a server nor a caller could see it.
    invisible: dict[str, str] = {}
    #: The API, option or platform, not used by the adapter, through which alone it shows.
    unused: dict[str, str] = {}
    #: What would differ. It could be seen, but a client may behave in either way, so no check may object.
    harmless: dict[str, str] = {}
    #: What a check would have to do to see it.
    missed: dict[str, str] = {}
    #: Cases to try first, as for `--only`, where too many take the branch to try them all. They get the
    #: whole patience.
    first: dict[str, str] = {}

    def explains(self, name: str) -> bool:
        return any(name in table for table in (self.invisible, self.unused, self.harmless, self.missed))


def reading_of(client: str) -> Reading:
    path = Path(__file__).with_name(f"{client}.toml")
    return Reading.model_validate(tomllib.loads(path.read_text(encoding="utf-8")))


def summary(mutants: list[Mutant], record: Record, reading: Reading) -> tuple[str, bool]:
    """The misses and the figures, and whether the list of survivors is true and complete."""
    left = [mutant for mutant in mutants if not record.fate(mutant).noticed_by]
    invisible, unused, harmless = (
        sum(mutant.name in table for mutant in left)
        for table in (reading.invisible, reading.unused, reading.harmless)
    )
    noticed, visible = len(mutants) - len(left), len(mutants) - invisible - unused
    missed = [
        f"Missed: {each.name}. {reading.missed[each.name]}" for each in left if each.name in reading.missed
    ]
    problems = [
        f"Not read: {each.name} (line {each.line}, {len(record.fate(each).tried)} cases tried)"
        for each in left
        if not reading.explains(each.name)
    ]
    problems += [
        f"Listed as a survivor, but noticed by {case}: {each.name}"
        for each in mutants
        if (case := record.fate(each).noticed_by) and reading.explains(each.name)
    ]
    figures = (
        f"Noticed: {noticed} of {len(mutants)} mutants, of {visible} visible ones, and of "
        f"{visible - harmless} that are not harmless.\n"
        f"Out of sight: {invisible} invisible, and {unused} in what the adapter does not use."
    )
    return "\n".join([*missed, *problems, figures]), not problems
