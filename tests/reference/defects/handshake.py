from reference.calls import Results
from reference.defects import defect


@defect("loses-the-content", proves=["handshake/connects"], on=Results)
class LosesTheContent:
    def present(self, result):
        return {"content": []}
