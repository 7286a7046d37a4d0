"""Static credentials, and the OAuth server. Nothing is imported here, so that `browser` starts quickly."""
