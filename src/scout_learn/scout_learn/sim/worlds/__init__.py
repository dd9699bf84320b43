"""Where episodes take place."""
