"""Spatial group ICA as a scikit-learn transformer."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_fnirs._utils.images import VoxelGrid, is_image
from sklearn_fnirs._utils.validation import Floats, check_channels, check_number, check_option
from sklearn_fnirs.decomposition import _algebra, _runs
from sklearn_fnirs.decomposition._task import read_tasks


class GroupICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Find the spatial networks that a cohort shares, and each subject's version of them.

    Runs are read and reduced one at a time, so the cohort is never in memory. The maps and time
    courses of any run, seen in training or not, come from dual regression. Labels are not used.

    ``X`` is a list of 4-D images, paths or arrays (x, y, z, time), one per subject; or
    ``(n_samples, n_channels, n_times)``; or a list of ``(n_channels, n_times)`` arrays. Runs may
    differ in length. A 2-D ``X`` is a single run with one volume per row, as in scikit-learn's
    decompositions: it is only centred, and `transform` returns each row's loadings.

    Parameters
    ----------
    n_components : int, default=20
        Number of networks, capped at what the data allow.
    mask_img : image, path or None, default=None
        Brain mask. None keeps the voxels that are finite in all training runs and vary in most,
        judged on the first volumes; give a mask if the background has not been set to zero.
    network : int or None, default=None
        The network that `transform` returns, by position.
    template : image, path, array of shape (n_voxels,) or None, default=None
        Picks the network whose map correlates best with this one.
    events : path, DataFrame, list of one per run, or None, default=None
        BIDS events. Picks the network whose time course fits them best in the training runs.
    t_r : float or None, default=None
        Seconds between time points, for ``events``. None reads the images' headers.
    output : {"maps", "time_courses"}, default="maps"
        What `transform` returns.
    detrend : bool, default=True
        Remove each voxel's linear trend in each run. Its mean is always removed.
    standardize : bool, default=True
        Scale each voxel to variance 1 in each run, so that a scanner's gain does not matter.
    ridge : float, default=0.5
        Damps the correlations between time courses when a subject's maps are estimated. With 0,
        plain dual regression, a network that ICA split in two can lose its group difference.
    denoise : bool, default=True
        For volumes, set the voxels of ``components_`` that are within the noise to zero. Subjects'
        maps and time courses do not depend on this.
    n_init : int, default=10
        Restarts of the ICA solver; the likeliest solution is kept.
    max_iter : int, default=500
        Limit on the solver's iterations.
    random_state : int, RandomState or None, default=0
        Seed of the restarts.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_voxels)
        Group maps in standard deviations, strongest first, each with its heavier tail positive.
    n_components_ : int
        Number of networks found.
    network_ : int or None
        The network that was picked. With None, `transform` returns all.
    network_scores_ : ndarray of shape (n_components,) or None
        The result of `match_template` or `match_task` that picked it.
    mask_img_ : image or None
        The mask used, for volumes.
    n_iter_ : int
        Iterations spent on refining the best restart.
    """

    __metadata_request__fit: ClassVar = {"events": True}

    def __init__(
        self,
        n_components: int = 20,
        *,
        mask_img: Any = None,
        network: int | None = None,
        template: Any = None,
        events: Any = None,
        t_r: float | None = None,
        output: str = "maps",
        detrend: bool = True,
        standardize: bool = True,
        ridge: float = 0.5,
        denoise: bool = True,
        n_init: int = 10,
        max_iter: int = 500,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.mask_img = mask_img
        self.network = network
        self.template = template
        self.events = events
        self.t_r = t_r
        self.output = output
        self.detrend = detrend
        self.standardize = standardize
        self.ridge = ridge
        self.denoise = denoise
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike | None = None, events: Any = None) -> Self:
        """Find the networks of the runs ``X``. ``y`` is ignored.

        ``events`` replaces the parameter of that name. Cross-validation splits a list passed here
        along with the runs.
        """
        events = self.events if events is None else events
        self._check_parameters(events)
        check_channels(self, X, reset=True)
        runs = _runs.list_runs(X)
        self._grid: VoxelGrid | None = None
        self._seen: list[str] = []
        if runs is not None and _runs.is_volumetric(runs[0]):
            self._grid = _runs.find_grid(runs, self.mask_img)
        elif self.mask_img is not None:
            raise ValueError("mask_img applies to 4-D runs, but X has no volumes. Leave it out.")
        if runs is None:
            table = validate_data(
                self, X, dtype=np.float64, ensure_min_samples=2, ensure_min_features=2
            )
            self._mean, series = table.mean(axis=0), iter([table - table.mean(axis=0)])
        else:
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = self._grid.n_voxels if self._grid else len(runs[0])
            self._mean, series = None, self._read(runs, remember=True)
        # Checked now, so that a mistake in either does not cost a whole fit.
        if self.template is not None:
            self._template_values(self.template)
        if events is not None:
            read_tasks(self._list(X), events, self.t_r)

        basis = _algebra.reduce_cohort(series, self.n_components)
        rng = check_random_state(self.random_state)
        maps, noise, self.n_iter_ = _algebra.unmix(
            basis, self.n_components, self.n_init, self.max_iter, rng
        )
        self.components_ = _algebra.denoise(maps, noise) if self.denoise and self._grid else maps
        self.n_components_ = len(maps)
        # Regression on the centred maps, so that an offset common to all voxels has no effect.
        self._filters = np.linalg.pinv(maps.T - maps.mean(axis=1)).T
        self.network_, self.network_scores_ = self.network, None
        if self.network is not None:
            check_number("network", self.network, 0, self.n_components_ - 1, integer=True)
        elif self.template is not None:
            self.network_scores_ = self.match_template(self.template)
        elif events is not None:
            self.network_scores_ = self.match_task(X, events)
        if self.network_scores_ is not None:
            self.network_ = int(self.network_scores_.argmax())
        self._n_features_out = self.n_components_ if self.network_ is None else 1
        if runs is not None:
            self._n_features_out = self.n_features_in_ if self.output == "maps" else self._n_times
        return self

    def _check_parameters(self, events: Any) -> None:
        for name in ("n_components", "n_init", "max_iter"):
            check_number(name, getattr(self, name), 1, integer=True)
        check_number("ridge", self.ridge, 0)
        check_option("output", self.output, ["maps", "time_courses"])
        if sum(choice is not None for choice in (self.network, self.template, events)) > 1:
            raise ValueError("network, template and events each pick a network. Give only one.")
        if self.network is not None:
            check_number("network", self.network, 0, self.n_components - 1, integer=True)

    def transform(self, X: Any) -> NDArray[Any]:
        """Return each run's map or time course of the picked network, or of all.

        The shape is ``(n_runs, n)`` for one network and ``(n_runs, n_components_, n)`` for all,
        where n counts voxels or time points.
        """
        check_is_fitted(self, "components_")
        picked = slice(None) if self.network_ is None else self.network_
        if self._mean is not None and _runs.list_runs(X) is None:
            table = validate_data(self, X, dtype=np.float64, reset=False)
            return ((table - self._mean) @ self._filters)[:, picked].reshape(len(table), -1)
        if self.output == "maps":
            return self.subject_maps(X, self.network_)
        courses = [each[picked] for each in self.time_courses(X)]
        if len({each.shape for each in courses}) > 1:
            raise ValueError("The runs differ in length. Crop them, or call time_courses.")
        return np.array(courses)

    def subject_maps(self, X: Any, networks: int | list[int] | None = None) -> NDArray[Any]:
        """Return ``(n_runs, n_networks, n_voxels)`` maps; an integer drops the middle axis."""
        check_is_fitted(self, "components_")
        runs, picked = self._list(X), slice(None) if networks is None else networks
        shape = len(runs), *self.components_[picked].shape
        maps = np.empty(shape, dtype=np.float32 if self._grid else np.float64)
        for number, run in enumerate(self._read(runs)):
            maps[number] = _algebra.regress_maps(run, self._time_courses(run), self.ridge)[picked]
        return maps

    def time_courses(self, X: Any) -> list[Floats]:
        """Return one ``(n_components_, n_times)`` array per run."""
        check_is_fitted(self, "components_")
        return [self._time_courses(run).T for run in self._read(self._list(X))]

    def match_template(self, template: Any) -> Floats:
        """Return the correlation of each group map with ``template``."""
        check_is_fitted(self, "components_")
        return np.corrcoef(self._template_values(template), self.components_)[0, 1:]

    def match_task(self, X: Any, events: Any) -> Floats:
        """Return the share of each time course that ``events`` explain, averaged over the runs.

        This is the adjusted R² on SPM's response to each ``trial_type`` and its time derivative,
        which absorbs differences in latency.
        """
        tasks = read_tasks(self._list(X), events, self.t_r)
        pairs = zip(tasks, self.time_courses(X), strict=True)
        return np.mean([task.explained_variance(courses.T) for task, courses in pairs], axis=0)

    def was_fitted_on(self, X: Any) -> NDArray[np.bool_]:
        """Return whether each run was among the training runs, judged by its content."""
        check_is_fitted(self, "components_")
        digests = _runs.fingerprints(self._list(X), self._grid, self.n_features_in_)
        return np.isin(digests, self._seen)

    def to_image(self, maps: ArrayLike) -> Any:
        """Return one map, or several such as ``components_``, as a NIfTI image."""
        check_is_fitted(self, "components_")
        return self._voxel_grid().image(maps)

    @property
    def mask_img_(self) -> Any:
        """The brain mask as an image, or None if the input had no volumes."""
        return self._grid and self._grid.image(np.ones(self._grid.n_voxels))

    def _voxel_grid(self) -> VoxelGrid:
        if self._grid is None:
            raise ValueError("This GroupICA was given channels, not volumes: use arrays.")
        return self._grid

    def _template_values(self, template: Any) -> Floats:
        if is_image(template):
            template = self._voxel_grid().values(template, "template")
        # Thresholded statistical maps hold NaN where they are empty.
        values = np.nan_to_num(np.asarray(template, dtype=np.float64))
        if values.shape != (self.n_features_in_,):
            raise ValueError(
                f"template has shape {values.shape}, expected ({self.n_features_in_},) or an image."
            )
        if not np.ptp(values):
            raise ValueError("template is constant inside the mask, so it matches no network.")
        return values

    def _list(self, X: Any) -> list[Any]:
        check_channels(self, X, reset=False)
        runs = _runs.list_runs(X)
        if runs is None:
            raise ValueError(
                "X must hold runs: a list of 4-D images, or (n_samples, n_channels, n_times)."
            )
        return runs

    def _read(self, runs: list[Any], remember: bool = False) -> Iterator[NDArray[Any]]:
        for run in _runs.read_runs(runs, self._grid, self.n_features_in_):
            if remember:
                self._seen.append(_runs.fingerprint(run, self._grid))
                self._n_times = len(run)
            yield _algebra.clean(run, detrend=self.detrend, standardize=self.standardize)

    def _time_courses(self, run: NDArray[Any]) -> Floats:
        return (run @ self._filters.astype(run.dtype, copy=False)).astype(np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
