"""Refusing a job that cannot fit in memory, before it starts."""

import psutil

_GIB = 2**30


def require_memory(n_bytes: float, job: str, advice: str) -> None:
    """Raise a ``MemoryError`` with the estimate and ``advice`` if ``n_bytes`` are not free."""
    if n_bytes < 0.25 * _GIB:  # asking the system would cost a small fit a tenth of its time
        return
    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise MemoryError(
            f"{job} needs about {n_bytes / _GIB:.1f} GiB of memory, and "
            f"{available / _GIB:.1f} GiB are free. {advice}"
        )
