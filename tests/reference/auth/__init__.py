"""Credentials: fixed ones and OAuth."""
