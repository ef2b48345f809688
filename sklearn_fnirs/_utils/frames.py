"""Whether a transformer was asked for data frames, which cannot hold 3-D epochs."""

from typing import Self

from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin


class FrameAwareTransformer(TransformerMixin, BaseEstimator):
    """Remembers what ``set_output`` was given, which scikit-learn has no public way to read."""

    _container: str | None = None

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container that ``transform`` returns. Data frames hold the epochs flat.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            None leaves the choice as it is.

        Returns
        -------
        self
            This transformer.
        """
        if transform is not None:
            self._container = transform
        return super().set_output(transform=transform)

    def _returns_frames(self) -> bool:
        return (self._container or get_config()["transform_output"]) != "default"

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_output(transform=self._container)
