"""Brings a tile to the form that scorers read: scaled, evenly lit, and free of pattern."""
