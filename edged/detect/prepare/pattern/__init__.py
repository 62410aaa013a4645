"""Takes a woven or printed pattern out of cloth."""
