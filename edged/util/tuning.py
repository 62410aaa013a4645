"""Sets a process up: for a steady flow of tile-sized arrays, and as a child."""

import ctypes
import multiprocessing
import os
import platform
import signal

import cv2
import scipy.linalg  # noqa: F401  It has a BLAS of its own, which must be loaded to be limited.
from threadpoolctl import threadpool_limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_PR_SET_PDEATHSIG = 1
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def tune_process() -> None:
    # Work is shared out by tile and by image, so the libraries must not share it out again.
    cv2.setNumThreads(0)
    threadpool_limits(1)
    if _HAS_GLIBC:
        # Otherwise every array is returned to the kernel, and faulted back in page by page.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def release_memory() -> None:
    """Call after a rare, large job. `tune_process` would keep its memory for the next."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def die_with_parent() -> None:
    """Call first in a child process."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if (parent := multiprocessing.parent_process()) and parent.pid != os.getppid():
        os._exit(1)
