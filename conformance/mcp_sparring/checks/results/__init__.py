"""What becomes of results on their way to the caller or a model."""
