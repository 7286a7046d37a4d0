"""The journal of a real server, as a script that replays it."""
