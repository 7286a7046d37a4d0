"""What a client keeps of earlier results."""
