"""Whatever learns in closed loop."""
