"""A FastMCP server: `python real_server.py stdio`, or `http PORT`."""

import sys

from fastmcp import Context, FastMCP

server = FastMCP("real", list_page_size=2)


@server.tool
def echo(message: str) -> str:
    return f"Echo: {message}"


@server.tool
async def slowly(steps: int, context: Context) -> dict[str, int]:
    for step in range(steps):
        await context.report_progress(step + 1, steps)
    return {"steps": steps}


@server.tool
def fail() -> str:
    raise ValueError("It broke.")


@server.prompt
def greet(city: str) -> str:
    return f"Greet {city}"


@server.resource("notes://first")
def note() -> str:
    return "A note"


if __name__ == "__main__":
    options = {"port": int(sys.argv[2]), "host": "127.0.0.1"} if sys.argv[2:] else {}
    server.run(sys.argv[1], show_banner=False, log_level="error", **options)
