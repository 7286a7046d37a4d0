"""The client under test. `interface` is all that the suite knows of it, whatever form it has."""
