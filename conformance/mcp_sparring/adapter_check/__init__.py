"""Help for the author of an adapter: a starter to begin with, and a check of the protocol."""
