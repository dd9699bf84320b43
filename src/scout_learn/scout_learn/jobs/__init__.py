"""One module per user job, shared by the command line and the nodes.

Each has a `Settings` dataclass, `run(settings, progress)` that returns a JSON-ready dict, and
`describe(result)` that yields the same result as sentences and tables.
"""
