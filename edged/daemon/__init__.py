"""The processes, and the queues between them."""
