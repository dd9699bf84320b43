"""The files that hold a bag's messages. Each is read front to back, so a file cut short gives all it has."""
