"""From findings to defects. Knows no socket, clock or config file."""
