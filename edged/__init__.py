"""edged watches cloth on a loom and reports its defects."""
