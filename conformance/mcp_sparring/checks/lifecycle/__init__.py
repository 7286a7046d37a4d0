"""Starting, closing and losing servers."""
