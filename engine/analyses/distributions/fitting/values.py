"""What fitting does with a tally's values: evaluate at them, hold some out, find their rounding and scale."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.data.tally import Tally
from engine.fitting.threads import in_blocks
from engine.progress import Progress

_OFF_GRID = 1e-4


def at_values(function: Callable[[Floats], Floats], tally: Tally, progress: Progress) -> Floats:
    """Computed in blocks, between which the work can be cancelled."""
    return in_blocks(lambda rows: function(tally.values[rows]), len(tally.values), progress)


def hold_out(tally: Tally, share: float, rng: np.random.Generator) -> tuple[Tally, Tally]:
    """The rows to fit, and a random `share` of them held out."""
    rows = tally.values.repeat(tally.frequencies.astype(np.intp))
    held = np.zeros(tally.n, bool)
    held[rng.choice(tally.n, round(share * tally.n), replace=False, shuffle=False)] = True
    return Tally.of(rows[~held]), Tally.of(rows[held])


def rounding_step(tally: Tally) -> float | None:
    """The step to which positive measurements were rounded, where ties show that they were."""
    if not 2 < len(tally.values) < tally.n:
        return None
    steps = np.rint(tally.values[-1] / np.diff(tally.values).min())
    multiples = tally.values * (steps / tally.values[-1])
    on_grid = steps < 1e9 and np.abs(multiples - np.rint(multiples)).max() < _OFF_GRID
    return float(tally.values[-1] / steps) if on_grid else None


@dataclass(frozen=True)
class LogScale:
    """Logs centred and scaled, on which a fit is the same in any unit of measurement."""

    centre: float
    """The geometric mean."""
    spread: float
    """The standard deviation of the logs, dividing by n."""

    @staticmethod
    def of(tally: Tally) -> "LogScale":
        middle = tally.values[len(tally.values) // 2]
        logs = np.log(tally.values / middle)
        mean = tally.shares @ logs
        return LogScale(float(middle * np.exp(mean)), float(np.sqrt(tally.shares @ (logs - mean) ** 2)))

    def standard(self, x: Floats) -> Floats:
        return np.log(x / self.centre) / self.spread

    def natural(self, z: Floats) -> Floats:
        return self.centre * np.exp(z * self.spread)

    def log_jacobian(self, x: Floats) -> Floats:
        """Added to a log-density of the standardised log, it gives that of x."""
        return -np.log(x * self.spread)
