"""Case time, clamp cycles, alerts and the journal. Nothing here needs torch or ROS."""
