"""The program behind `nox -s mutants`. docs/mutants.md has the method."""

import multiprocessing
import random
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Annotated

import typer

from mcp_sparring.catalogue import matches
from mcp_sparring.errors import unknown
from tools.mutants import python_sdk, typescript_sdk
from tools.mutants.record import Record
from tools.mutants.survivors import reading_of, summary
from tools.mutants.switches import Mutant, Rewritten
from tools.mutants.worker import Worker, start, work
from tools.program import run_program

#: How to rewrite each SDK, and the size of its sample if not all its mutants are tried.
_SDKS: dict[str, tuple[Callable[[Path], Rewritten], int | None]] = {
    "python-sdk": (python_sdk.rewrite, None),
    "typescript-sdk": (typescript_sdk.rewrite, 20),
}
_SEED = 1


def _measure(pool: Executor, record: Record, path: Path, only: list[str]) -> set[str]:
    """Give each selected case a baseline, and return those cases."""
    cases = pool.submit(work, Worker.cases).result()
    record.forget(record.cases.keys() - cases)
    if only:
        cases = [case for case in cases if any(matches(pattern, case) for pattern in only)]
        record.forget(set(cases))
    jobs = {pool.submit(work, Worker.measure, case): case for case in cases if case not in record.cases}
    for count, (job, case) in enumerate(jobs.items(), 1):
        record.cases[case] = job.result()
        if count % 100 == 0 or count == len(jobs):
            print(f"{count} of {len(jobs)} cases have a baseline.", file=sys.stderr)
            record.write(path)
    return set(cases)


def _hunt(pool: Executor, record: Record, path: Path, plans: list[tuple[Mutant, list[str], bool]]) -> None:
    """Each plan is a mutant, its cases, and whether a short patience will do."""
    broken = {rule for case in record.cases.values() for rule in case.verdict.broken}
    jobs = {}
    for mutant, cases, hasty in plans:
        verdicts = {case: record.cases[case].verdict for case in cases}
        jobs[pool.submit(work, Worker.hunt, mutant.number, verdicts, broken, hasty=hasty)] = mutant.name
    for job in as_completed(jobs):
        fate, name = job.result(), jobs[job]
        fate.tried[:0] = record.mutants[name].tried
        record.mutants[name] = fate
        record.write(path)
        print(f"{name}: {fate.noticed_by or 'survives'}", file=sys.stderr)


def main(
    client: Annotated[str, typer.Argument(help=" or ".join(_SDKS))] = "python-sdk",
    only: Annotated[
        list[str] | None, typer.Option(help="Try only these cases, afresh: they are new or have changed.")
    ] = None,
    mutant: Annotated[
        list[str] | None, typer.Option(help="Try only mutants with this in their name.")
    ] = None,
    most: Annotated[int, typer.Option(min=0, help="How many more cases each survivor gets.")] = 8,
    workers: Annotated[int, typer.Option("-n", min=1, help="The number of workers.")] = 4,
    keep: Annotated[
        Path, typer.Option(help="The folder for results. A later pass goes on from them.")
    ] = Path("reports/mutants"),
) -> None:
    """Switch off each `if` of an SDK in turn, and report those for which no verdict or trait changes."""
    if client not in _SDKS:
        raise unknown("SDK", client, _SDKS)
    (rewrite, sample), reading, path = _SDKS[client], reading_of(client), keep / f"{client}.json"
    record = Record.read(path)
    with tempfile.TemporaryDirectory(prefix="mcp-sparring-mutants-") as scratch:
        sdk = rewrite(Path(scratch))
        mutants = random.Random(_SEED).sample(sdk.mutants, sample) if sample else sdk.mutants
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), start, (sdk, Path(scratch)))
        try:
            selected, plans = _measure(pool, record, path, only or []), []
            for each in mutants:
                fate = record.fate(each)
                settled = fate.noticed_by or (fate.tried and not only and reading.explains(each.name))
                if settled or not any(part in each.name for part in mutant or [""]):
                    continue
                first = {case for case in selected if matches(reading.first.get(each.name, ""), case)}
                hinted = record.next_cases(each, sdk.mutants, first, most)
                if cases := hinted or record.next_cases(each, sdk.mutants, selected, most):
                    plans.append((each, cases, not hinted))
            _hunt(pool, record, path, plans)
        finally:
            pool.shutdown(cancel_futures=True)
    text, all_read = summary(mutants, record, reading)
    print(text)
    raise typer.Exit(not all_read)


if __name__ == "__main__":
    run_program(main)
