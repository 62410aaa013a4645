"""Tells cloth from defect. Knows no socket, clock or config file."""
