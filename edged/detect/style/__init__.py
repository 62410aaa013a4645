"""Learning a style, keeping it in step with running cloth, and storing it."""
