"""ROS 2 nodes, each a thin wrapper round scout_learn."""
