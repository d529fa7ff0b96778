"""Drawing the comparisons on short recordings as an SVG bar chart."""

from collections.abc import Iterator

_COLOURS = ["#0072b2", "#009e73"]
_WIDTH, _LEFT, _ROW, _HEADING = 760, 230, 20, 36

Groups = dict[str, dict[str, float]]
"""For each heading, the ratio of each bar."""


def draw(groups: Groups) -> str:
    height = sum(_HEADING + _ROW * len(bars) for bars in groups.values()) + _ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
            f'width="{_WIDTH}" font-family="sans-serif" font-size="12">',
            f'<rect width="{_WIDTH}" height="{height}" fill="white"/>',
            *_marks(groups),
            "</svg>\n",
        ]
    )


def _marks(groups: Groups) -> Iterator[str]:
    longest = max(ratio for bars in groups.values() for ratio in bars.values())
    scale, y = (_WIDTH - _LEFT - 50) / longest, 0
    for (heading, bars), colour in zip(groups.items(), _COLOURS, strict=False):
        y += _HEADING
        yield f'<text x="16" y="{y - 6}" font-size="15" font-weight="bold">{heading}</text>'
        for label, ratio in bars.items():
            y += _ROW
            width = round(ratio * scale)
            yield f'<text x="{_LEFT - 10}" y="{y - 3}" text-anchor="end">{label}</text>'
            yield f'<rect x="{_LEFT}" y="{y - 14}" width="{width}" height="14" fill="{colour}"/>'
            yield f'<text x="{_LEFT + width + 4}" y="{y - 3}">{ratio:.1f}x</text>'
