"""A real server as the backend: what the rules let through goes to it."""
