"""A script with `calls` as a check: what `explore` tries, and what it saves."""
