"""The form of a client that is a finished program: the suite plays its model as well as its servers."""
