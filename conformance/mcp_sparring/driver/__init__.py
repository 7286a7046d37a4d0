"""Starts an adapter and speaks the adapter protocol to it."""
