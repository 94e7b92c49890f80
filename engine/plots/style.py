"""What the user has changed about a figure. The first window imports this, so it may not import NumPy."""

from dataclasses import dataclass

MM_PER_INCH = 25.4
WIDTHS = (70, 190)
HEIGHTS = (35, 200)
"""The least and the most, in millimetres."""


@dataclass(frozen=True)
class FigureStyle:
    figure: str
    """The figure's name."""
    titles: tuple[tuple[str, str], ...] = ()
    """Each axis or panel title, and the user's words for it. If a refit brings other titles, they stand."""
    width: int | None = None
    height: int | None = None
    """In millimetres."""
    grey: bool = False

    def __post_init__(self) -> None:
        for size, (least, most) in ((self.width, WIDTHS), (self.height, HEIGHTS)):
            if size is not None and not least <= size <= most:
                raise ValueError(f"a figure's size, {size} mm, is not between {least} and {most} mm")
