"""What the suite knows: requirements, policies and checks."""
