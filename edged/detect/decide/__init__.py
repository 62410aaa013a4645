"""From the scorers' maps to findings: normalise, threshold, outline."""
