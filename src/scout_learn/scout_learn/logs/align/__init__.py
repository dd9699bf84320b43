"""Messages to one timeline."""
