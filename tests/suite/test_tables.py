"""A table's failure names the variants at fault, and no others."""

import re

import pytest

from reference.running import running


@pytest.fixture(scope="module")
def runner():
    with running() as runner:
        yield runner


@pytest.mark.parametrize(
    ("defect", "check", "named"),
    [
        # It spoils the whole list.
        ("hints-are-booleans", "messages/takes-legal-tools", "`title-only`, `unknown-hint`"),
        ("one-image-a-result", "results/takes-legal-images", "`several`, `between-texts`"),
        (
            "definitions-by-name",
            "schemas/takes-outputs-with-shared-names",
            "`another-definition-of-that-name (only beside the others)`",
        ),
    ],
)
def test_a_failure_names_its_variant(runner, defect, check, named):
    runner.plan.options = {"defect": defect}
    result = runner.run(runner.plan.catalogue.cases[f"{check}[stdio-2025-11-25]"]).result
    assert re.match("The client fails on (.*?`) of ", result.message)[1] == named
    assert result.variants == sorted(re.findall(r"`([\w-]+)", named))
