"""What the defects of several families share."""

from reference.connection import Connection
from reference.errors import ClientError


class NeverRevives:
    async def revive(self):
        raise self.session.failure


#: For `also`: a connection that was lost is lost for good.
STAYS_DOWN = [(Connection, NeverRevives)]


def refuse(condition, reason):
    if condition:
        raise ClientError(reason)


def nodes(value):
    """Every object within a JSON value."""
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(each)
