"""Networks shared by a cohort."""

from sklearn_fnirs.decomposition._group_ica import GroupICA

__all__ = ["GroupICA"]
