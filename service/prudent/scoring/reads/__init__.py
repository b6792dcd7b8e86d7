"""The use cases that only read. Each takes a session and a game, and is run by `Service.read`."""
