from reference.behaviours import behaves
from reference.catalogue import Catalogue
from reference.connection import Connection


@behaves("list-changes=follows", on=Catalogue)
class KeepsListsUntilTheyChange:
    async def listings(self, method, fresh):
        # From 2026-07-28 on only a subscriber hears of changes, so `ttlMs` decides.
        deaf = any(each.session.modern for each in self.manager.active())
        return await super().listings(method, fresh and deaf)


@behaves("list-changes=snapshot", on=Catalogue)
class KeepsLists:
    async def listings(self, method, fresh):
        return await super().listings(method, False)


@behaves("list-changes=snapshot", on=Connection)
class IgnoresListChanged:
    def invalidate(self, notification):
        pass
