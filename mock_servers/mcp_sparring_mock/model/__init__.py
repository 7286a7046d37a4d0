"""A mock of a language model's API, for testing agents. It follows a script, and judges nothing."""
