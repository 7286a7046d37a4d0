"""What a client does with its tokens over time, across runs and across servers."""
