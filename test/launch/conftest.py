from ros_fixtures import graph, stand_ins, tiny, trained  # noqa: F401
