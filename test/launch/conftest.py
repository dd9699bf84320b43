from ros_fixtures import graph, tiny, trained  # noqa: F401
