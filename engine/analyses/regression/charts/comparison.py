"""How far each model is behind the best."""

from collections.abc import Sequence

import numpy as np

from engine.fitting.fit import Fit
from engine.plots.chart import Axis, Bars, Chart, Layer, Panel, Points, scaled_axis

# Beyond this gap, a linear scale would hide the differences of 2 to 10 that decide between models.
_WIDEST_LINEAR = 60


def comparison_chart(fits: Sequence[Fit]) -> Chart:
    """Gaps, because bars of the values themselves would all look alike."""
    highest, lowest = max(fit.loglik for fit in fits), min(fit.aic for fit in fits)
    is_wide = max(fit.aic for fit in fits) - lowest > _WIDEST_LINEAR
    panels = (
        _gaps(fits, [highest - fit.loglik for fit in fits], "Log-likelihood", "Below the highest", is_wide),
        _gaps(fits, [fit.aic - lowest for fit in fits], "AIC", "Above the lowest", is_wide),
    )
    return Chart(panels)


def _gaps(fits: Sequence[Fit], gaps: list[float], title: str, label: str, is_wide: bool) -> Panel:
    layers: list[Layer] = []
    for place, (fit, gap) in enumerate(zip(fits, gaps, strict=True)):
        position, length = np.array([float(place)]), np.array([gap])
        layers.append(Bars(position, length, thickness=0.6, horizontal=True, series=fit.name))
        if gap < 0.005:  # the best has no bar to see
            layers.append(Points(length, position, series=fit.name))
    x = scaled_axis(label, "symlog" if is_wide else "linear")
    return Panel(tuple(layers), x, Axis(names=tuple(fit.model.short_label for fit in fits)), title)
