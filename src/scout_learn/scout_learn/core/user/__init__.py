"""A user's own policy, named as `module:name`."""
