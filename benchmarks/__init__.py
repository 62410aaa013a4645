"""Measures other open detectors beside edged. None of this is part of the package."""

import os

# Set before the libraries load. Work is shared out as one process a core, as in edged.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")
