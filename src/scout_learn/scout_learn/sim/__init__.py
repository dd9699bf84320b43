"""Worlds, lidar, motion, scripted drivers and batched rollouts."""
