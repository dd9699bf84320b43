"""What runs on the robot. Needs only numpy and transforms3d."""
