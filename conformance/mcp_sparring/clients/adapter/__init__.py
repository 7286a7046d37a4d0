"""A client behind an adapter: a process that speaks the adapter protocol, in JSON lines."""
