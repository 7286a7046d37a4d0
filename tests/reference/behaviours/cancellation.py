from reference.behaviours import behaves
from reference.deadlines import Deadlines


@behaves("call-and-request-timeouts=separate", on=Deadlines)
class CallsHaveTheirOwnTimeout:
    def seconds_for(self, method):
        return self.caller.timeouts["call"] if method == "tools/call" else super().seconds_for(method)
