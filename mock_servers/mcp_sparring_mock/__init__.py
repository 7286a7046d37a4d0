"""Scriptable mock servers for Model Context Protocol clients."""
