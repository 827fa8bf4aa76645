"""What runs on the same bars need to work out only once: their quotes, their windows and their fits."""

from ..arrays import Floats
from ..config.settings import ModelSettings
from ..data.frequency import Frequency
from ..data.prices import Bar
from ..engine.quotes import Recording
from ..model.factors import FactorModel, count_explaining
from ..model.rolling import RollingPCA
from .screen import Past, Screen

_BAR_BYTES = 80  # what a bar's quotes and its window hold on to, for each symbol


def window_key(settings: ModelSettings) -> tuple[object, ...]:
    """Equal for settings that can share a fit: they differ at most in how many factors they count, or which share."""
    return tuple((vars(settings) | {"n_factors": type(settings.n_factors)}).values())


class SharedWork:
    """Whichever run reaches a bar first does its work there, from the bars delivered so far. Later runs reuse it.

    Args:
        settings: with the largest `n_factors` that any run has.
        reserved: the most components that any run needs beyond its `n_factors`.
        cells: bars × symbols.
        room: the most bytes to keep. Fits save the most time for their size, so they come first.

    Attributes:
        recording: for the runs' tapes, if there is room.
    """

    def __init__(self, settings: ModelSettings, reserved: int = 0, cells: int = 0, room: int = 0) -> None:
        self._settings, self._reserved = settings, reserved
        self._pca = RollingPCA(settings.n_factors, correlation=settings.matrix == "correlation")
        self._fits: dict[int, tuple[FactorModel, int]] = {}
        self._fitting = False
        fit_bytes = 8 * (max(settings.components, reserved) + 2)
        self._keeps_bars = cells * (_BAR_BYTES + fit_bytes) < room
        self._room = room - cells * _BAR_BYTES * self._keeps_bars
        self._screen: _RememberingScreen | None = None
        self.recording: Recording | None = {} if self._keeps_bars else None

    @property
    def intact(self) -> bool:
        """False once a run has failed halfway through a bar of ours. No other may then use this."""
        return not (self._fitting or (self._screen and self._screen.advancing))

    def serves(self, settings: ModelSettings) -> bool:
        """Whether a run with `settings` can use our work. A strategy may have changed its own as it started."""
        return window_key(settings) == window_key(self._settings) and settings.n_factors <= self._settings.n_factors  # type: ignore[operator]

    def screen(self, earlier_close: Floats, frequency: Frequency) -> Screen:
        """The screen for a run that is starting."""
        if not self._keeps_bars:
            return Screen(earlier_close, self._settings, frequency)
        self._screen = self._screen or _RememberingScreen(earlier_close, self._settings, frequency)
        return self._screen

    def fit(self, past: Past, bar: int, settings: ModelSettings, reserved: int) -> tuple[FactorModel, int]:
        """What `RollingPCA.fit` would give a run with these `settings` on the bar of that number."""
        if reserved > self._reserved:
            self._reserved, self._fits = reserved, {}
        if (fitted := self._fits.get(bar)) is None:
            self._fitting = True
            fitted = self._pca.fit(past.returns, past.columns, bar, self._reserved)
            self._fitting = False
            self._room -= fitted[0].vectors.nbytes + 2 * fitted[0].mean.nbytes
            if self._room > 0:
                self._fits[bar] = fitted
        model, count = fitted
        if isinstance(settings.n_factors, int):
            count = min(settings.n_factors, count)
        elif isinstance(settings.n_factors, float) and settings.n_factors != self._settings.n_factors:
            count = min(count_explaining(settings.n_factors, model.eigenvalues, model.total_variance), count)
        return model.leading(max(count, reserved)), count


class _RememberingScreen(Screen):
    def __init__(self, earlier_close: Floats, settings: ModelSettings, frequency: Frequency) -> None:
        super().__init__(earlier_close, settings, frequency)
        self._seen: dict[object, Past | None] = {}
        self.advancing = False

    def advance(self, bar: Bar) -> Past | None:
        if bar.date not in self._seen:
            self.advancing = True
            self._seen[bar.date] = super().advance(bar)
            self.advancing = False
        return self._seen[bar.date]
