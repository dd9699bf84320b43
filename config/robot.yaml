# For robot.launch.py. Copy it and pass params:=FILE. docs/nodes.md lists every parameter and its default.
/**/policy_node:
  ros__parameters:
    # A walking supervisor can keep up with this. Raise it once the policy has earned it.
    max_speed: 0.3      # m/s
    max_turn_rate: 1.5  # rad/s
