"""Stands between a client and a real server, and makes a script of what they say."""
