from reference.defects import defect
from reference.events import EventParser


@defect("waits-for-lf-after-cr", proves=["http/reads-stream-that-ends-in-cr"], on=EventParser)
class WaitsForLfAfterCr:
    _held = b""

    def lines(self, chunk):
        chunk = self._held + chunk
        self._held = b"\r" if chunk.endswith(b"\r") else b""
        return super().lines(chunk.removesuffix(b"\r"))
