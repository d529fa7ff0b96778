"""Drawing the main table's chief rows as an SVG bar chart."""

from collections.abc import Iterator

from .speed import Ratios
from .workloads import DIALECTS

_COLOURS = ["#0072b2", "#56b4e9", "#009e73", "#e69f00", "#cc79a7", "#d55e00"]
_ROWS = (0, 2, 3, 4, 10, 11)
_WIDTH, _LEFT, _TOP, _BAR, _GAP = 760, 270, 64, 13, 16


def draw(ratios: Ratios) -> str:
    rows = [row for number, row in enumerate(ratios.items()) if number in _ROWS]
    rows = [(work, cells) for work, cells in rows if any(cells)]
    height = _TOP + sum(sum(map(bool, cells)) * _BAR + _GAP for _, cells in rows) + 20
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
            f'width="{_WIDTH}" font-family="sans-serif" font-size="12">',
            f'<rect width="{_WIDTH}" height="{height}" fill="white"/>',
            *_marks(rows, height),
            "</svg>\n",
        ]
    )


def _marks(rows: list[tuple[str, list[float | None]]], height: int) -> Iterator[str]:
    scale = (_WIDTH - _LEFT - 50) / max(ratio or 0 for _, cells in rows for ratio in cells)
    title = "Speed relative to the fastest peer pipeline (higher is better)"
    yield f'<text x="16" y="24" font-size="15" font-weight="bold">{title}</text>'
    for number, (dialect, colour) in enumerate(zip(DIALECTS.values(), _COLOURS, strict=True)):
        x, name = 16 + number * 124, type(dialect).__name__.removeprefix("OpenAI")
        yield f'<rect x="{x}" y="36" width="11" height="11" fill="{colour}"/>'
        yield f'<text x="{x + 16}" y="46">{name}</text>'
    y = _TOP
    for work, cells in rows:
        label = work.replace("`", "")
        yield f'<text x="{_LEFT - 10}" y="{y + 24}" text-anchor="end">{label}</text>'
        for ratio, colour in zip(cells, _COLOURS, strict=True):
            if ratio:
                width = round(ratio * scale)
                yield f'<rect x="{_LEFT}" y="{y}" width="{width}" height="11" fill="{colour}"/>'
                yield f'<text x="{_LEFT + width + 4}" y="{y + 10}">{ratio:.2f}x</text>'
                y += _BAR
        y += _GAP
    x = _LEFT + round(scale)
    yield f'<path d="M{x} {_TOP - 6}V{height - 26}" stroke="black" stroke-dasharray="3"/>'
    yield f'<text x="{x}" y="{height - 12}" text-anchor="middle">fastest peer</text>'
