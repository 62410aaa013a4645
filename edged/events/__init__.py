"""What the daemon reports: message types, the journal, and the sockets that carry them."""
