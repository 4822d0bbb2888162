"""The lock, the connection, and how many calls make one commit."""
