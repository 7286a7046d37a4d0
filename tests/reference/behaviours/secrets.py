import os

from reference.behaviours import behaves
from reference.process import Process


@behaves("child-environment=inherited", on=Process)
class PassesOnItsEnvironment:
    def environment(self):
        return {**os.environ, **super().environment()}
