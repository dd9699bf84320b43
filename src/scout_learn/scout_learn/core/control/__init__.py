"""From a route and the senses to a safe command."""
