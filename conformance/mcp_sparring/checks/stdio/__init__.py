"""The stdio transport: lines, noise, stderr, pipes, and replies that are not what they should be."""
