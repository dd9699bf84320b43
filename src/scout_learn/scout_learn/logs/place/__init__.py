"""The place that a bag shows: matched scans, and the scenes that are rebuilt from them."""
