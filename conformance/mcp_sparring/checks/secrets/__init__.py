"""Credentials and environments: where they go, and where they must not."""
