"""`mcp-sparring control`: the mock, for a test framework in any language."""

import os


def control() -> None:
    """Serve an HTTP API that starts and steers mock servers. It ends with the process that started it.

    Prints its `url` and `token` as one line of JSON. GET /openapi.json describes it.
    """
    parent = os.getppid()
    from mcp_sparring.serving.control import serve_control

    serve_control(parent)
