# For the simulation launch files. Copy it and pass params:=FILE. docs/nodes.md lists every parameter.
/**/policy_node:
  ros__parameters:
    # Staleness is measured in wall time, and a simulation may run slowly or stall on a busy machine.
    timeout: 5.0  # s
