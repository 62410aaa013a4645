"""Subscribers that carry events to other systems, one process each."""
