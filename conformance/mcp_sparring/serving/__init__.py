"""What `serve` and `record` do: a server that lasts until its client or its user ends it."""
