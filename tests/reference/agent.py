"""The reference client as a finished program: `python -m reference.agent PROMPT`."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp_sparring.kit import Server
from reference.host import Host
from reference.parts import Caller, Parts
from reference.variants import overrides_for


async def main(prompt):
    config = json.loads((Path.home() / ".agent/config.json").read_text())
    timeouts = {"stream": 600, "login": 600} | {kind: ms / 1000 for kind, ms in config["timeouts"].items()}
    defect = Path(os.environ["DEFECT_FILE"]).read_text()
    parts = Parts(Caller(timeouts, [], None, lambda *_: None), overrides_for(defect, ""))
    await parts.make(Host, [Server.parse(server) for server in config["servers"]]).run(prompt)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
