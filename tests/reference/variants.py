"""The register of defects, behaviours and manners."""

import functools
import importlib
import pkgutil
from dataclasses import dataclass, field


@dataclass
class Variant:
    name: str
    module: str
    overrides: list[tuple[type, type]] = field(default_factory=list)

    def strays(self):
        """Public names of the mixins that override nothing, as after a method was renamed."""
        return [
            f"{part.__name__}.{name}"
            for part, mixin in self.overrides
            for name in vars(mixin)
            if not name.startswith("_") and not hasattr(part, name)
        ]


@dataclass
class Defect(Variant):
    proves: list[str] = field(default_factory=list)
    transports: list[str] = field(default_factory=list)
    """Where it shows. Empty means everywhere, as for `revisions`."""
    revisions: list[str] = field(default_factory=list)
    policies: dict[str, str] = field(default_factory=dict)
    """To declare during its proof."""

    def shows_on(self, transport, revision):
        return transport in (self.transports or [transport]) and revision in (self.revisions or [revision])


@dataclass
class Manner(Variant):
    instead_of: str | None = None
    """A client has only one of the manners that share this word."""
    without: list[str] = field(default_factory=list)
    """The features and revisions that the adapter then does not declare."""
    features_not_in: dict[str, list[str]] = field(default_factory=dict)
    lacks: list[str] = field(default_factory=list)
    duties: dict[str, str] = field(default_factory=dict)


_defects: dict[str, Defect] = {}
_manners: dict[str, Manner] = {}
_behaviours: dict[str, Variant] = {}


def _enter(register, kind, name, on, mixin):
    variant = register.setdefault(name, kind(name, mixin.__module__))
    if variant.module != mixin.__module__:
        raise ValueError(f"{mixin.__module__} registers {name}, which {variant.module} already has")
    variant.overrides.append((on, mixin))
    return variant


def defect(name, *, on, also=(), proves=(), transports=(), revisions=(), policies=None):
    """Register the class as an override of the part `on`. Repeat a name to touch several parts.

    `also` holds further pairs of a part and its override, which other defects have too.
    """

    def register(mixin):
        entry = _enter(_defects, Defect, name, on, mixin)
        entry.overrides += also
        entry.proves += proves
        entry.transports += transports
        entry.revisions += revisions
        entry.policies.update(policies or {})
        return mixin

    return register


def behaves(policy, *, on):
    """Register the class as the legal variant `policy=value`. Repeat it to touch several parts."""

    def register(mixin):
        _enter(_behaviours, Variant, policy, on, mixin)
        return mixin

    return register


def manner(name, *, on, **declared):
    """Register the class as a manner. `declared` are the fields of `Manner`."""

    def register(mixin):
        vars(_enter(_manners, Manner, name, on, mixin)).update(declared)
        return mixin

    return register


@functools.cache
def _discover(package):
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")


def all_defects():
    """Every defect, by name."""
    _discover("reference.defects")
    return _defects


def all_behaviours():
    """Every behaviour, by `policy=value`."""
    _discover("reference.behaviours")
    return _behaviours


def all_manners():
    """Every manner, by name."""
    _discover("reference.manners")
    return _manners


def overrides_for(defect_name, behave, manners=()):
    """A `policy=value` with no variant changes nothing: it may be what the plain client does."""
    chosen = [all_defects()[defect_name]] if defect_name else []
    chosen += filter(None, (all_behaviours().get(policy.strip()) for policy in behave.split(",")))
    return [override for variant in [*chosen, *manners] for override in variant.overrides]
