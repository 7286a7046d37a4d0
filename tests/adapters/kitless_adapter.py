"""An adapter with no kit for a tiny HTTP client. Its argument names the one fault that it has."""

import json
import os
import sys
import threading
import time
import urllib.request

FAULT = sys.argv[1]
urls = {}


def post(client, method, params):
    """One request, in a session of its own."""
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "", "version": ""}}
    for number, message in enumerate([("initialize", opening), (method, params)]):
        body = json.dumps({"jsonrpc": "2.0", "id": number, "method": message[0], "params": message[1]})
        with urllib.request.urlopen(urllib.request.Request(urls[client], body.encode(), headers)) as response:
            headers.setdefault("Mcp-Session-Id", response.headers["Mcp-Session-Id"])
            reply = json.load(response)
    return reply


def perform(op, client, params):
    if op == "hello":
        features = {"feature-typo": ["promts"], "no-operation": ["prompts"]}.get(FAULT, [])
        declared = {"transports": ["http"], "revisions": ["2025-11-25"], "features": features}
        return {"result": {"protocol": 1, "name": "kitless", "version": "1", **declared}}
    if op in ("list_tools", "call_tool"):
        reply = post(
            client, "tools/list" if op == "list_tools" else "tools/call", {"name": params.get("name")}
        )
        if "error" in reply or FAULT == "client-fails":
            return {"error": {"kind": "adapter" if FAULT == "error-kind" else "client", "message": "refused"}}
        return {"result": reply["result"]}
    if op == "close" and FAULT == "close-once" and not urls.pop(client, None):
        return {"error": {"kind": "adapter", "message": "no such client"}}
    if op in ("connect", "close", "release", "ping") or FAULT == "accepts-anything":
        return {"result": {}}
    return {"error": {"kind": "unsupported", "message": op}}


def respond(request):
    response = {"id": request["id"], **perform(request["op"], request.get("client"), request["params"])}
    os.write(1, f"{json.dumps(response)}\n".encode() * (2 if FAULT == "answers-twice" else 1))


if FAULT == "prints":
    os.write(1, b"starting up\n")
if FAULT == "crashes":
    sys.exit("no module named my_client")
for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "connect":
        urls[request["client"]] = request["params"]["servers"][0]["url"]
    if FAULT == "blocks":
        respond(request)
    else:
        threading.Thread(target=respond, args=[request], daemon=True).start()
if FAULT == "lingers":
    time.sleep(60)
