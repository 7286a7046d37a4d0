from mcp_sparring.catalogue.features import FEATURES
from reference.adapter import Reference
from reference.behaviours import all_behaviours
from reference.defects import all_defects
from reference.manners import all_manners
from reference.paging import Pager
from reference.parts import Parts
from reference.variants import overrides_for


def test_every_variant_overrides_something_that_exists():
    variants = [*all_defects().values(), *all_behaviours().values(), *all_manners().values()]
    assert {variant.name: variant.strays() for variant in variants if variant.strays()} == {}


def test_a_defect_changes_only_the_client_that_chose_it():
    page = {"tools": [], "nextCursor": "2"}
    broken = Parts(None, overrides_for("first-page-only", "")).make(Pager, None, "tools/list")
    right = Parts(None, overrides_for("", "")).make(Pager, None, "tools/list")
    assert (broken.next_cursor(page), right.next_cursor(page)) == (None, "2")


def test_the_adapter_declares_only_known_features():
    assert set(Reference.features) <= FEATURES.keys()
