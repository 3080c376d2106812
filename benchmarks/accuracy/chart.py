"""Draw reserved against risk as an SVG, with a panel for each set and resource."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from benchmarks.accuracy.requests import DEFAULT, Comparison, Score
from sizewright.base.units import CPU

PANEL_WIDTH, PANEL_HEIGHT = 450, 330
LEFT, TOP, WIDTH, HEIGHT = 56, 52, 376, 226
COLOURS = ("#e69f00", "#009e73", "#0072b2", "#cc79a7", "#777777")
RISK_TICKS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)


def draw(results: Sequence[Comparison]) -> str:
    width, height = 2 * PANEL_WIDTH, math.ceil(len(results) / 2) * PANEL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        "<title>Reserved against risk: lower and further left is better</title>",
        # Without a background the text is lost on a dark page.
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for place, result in enumerate(results):
        row, column = divmod(place, 2)
        corner = f"{column * PANEL_WIDTH + LEFT} {row * PANEL_HEIGHT + TOP}"
        lines += [f'<g transform="translate({corner})">', *_panel(result), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def _panel(result: Comparison) -> Iterator[str]:
    marks = {**result.peers, "default": result.trades[DEFAULT]}
    # The axes frame the marked points; the curves' far ends are cut off.
    risks, reserved = [one.risk for one in marks.values()], [one.reserved for one in marks.values()]
    least_risk, most_risk = max(min(risks) / 2, RISK_TICKS[0]), max(2 * max(risks), RISK_TICKS[2])
    low, high = 0.85 * min(reserved), 1.15 * max(reserved)

    def x(risk: float) -> float:
        return round(WIDTH * math.log(max(risk, RISK_TICKS[0]) / least_risk, most_risk / least_risk), 1)

    def y(amount: float) -> float:
        return round(HEIGHT * (high - amount) / (high - low), 1)

    def at(score: Score) -> tuple[float, float]:
        return x(score.risk), y(score.reserved)

    yield _text(0, -32, result.title, 'font-size="14" font-weight="bold"')
    for risk in RISK_TICKS:
        if least_risk <= risk <= most_risk:
            yield f'<path d="M{x(risk)} 0v{HEIGHT}" stroke="#e4e4e4"/>'
            yield _text(x(risk), HEIGHT + 16, f"{100 * risk:g}%", 'text-anchor="middle"')
    tick = next(
        size * 10.0**power for power in range(-1, 20) for size in (1, 2, 5) if high - low < 7 * size * 10.0**power
    )
    for count in range(math.ceil(low / tick), math.floor(high / tick) + 1):
        yield f'<path d="M0 {y(count * tick)}h{WIDTH}" stroke="#e4e4e4"/>'
        yield _text(-6, y(count * tick) + 4, f"{count * tick:g}", 'text-anchor="end"')
    unit = "time" if result.resource == CPU else "days"
    yield _text(WIDTH / 2, HEIGHT + 34, f"risk: {unit} above the request", 'text-anchor="middle"')
    yield _text(-HEIGHT / 2, -36, "reserved over mean usage", 'text-anchor="middle" transform="rotate(-90)"')

    legend = 0
    for colour, (name, curve) in zip(COLOURS, result.curves.items(), strict=False):
        points = " ".join("{},{}".format(*at(score)) for score in curve.values())
        line = f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield f'<svg width="{WIDTH}" height="{HEIGHT}">{line}</svg>'
        yield f'<path d="M{legend} -14h16" stroke="{colour}" stroke-width="3"/>'
        yield _text(legend + 20, -10, name)
        legend += 36 + 7 * len(name)
    yield f'<rect width="{WIDTH}" height="{HEIGHT}" fill="none" stroke="#888"/>'
    halo = 'stroke="white" stroke-width="3" paint-order="stroke"'
    for name, score in marks.items():
        left, top = at(score)
        if name in result.peers:
            yield f'<circle cx="{left}" cy="{top}" r="4"/>'
            # Above the point, unless another peer is there.
            crowded = any(abs(px - left) < 40 and 0 < top - py < 18 for px, py in map(at, result.peers.values()))
            yield _text(left + 8, top + (6 if crowded else -5), name, halo)
        else:
            yield f'<circle cx="{left}" cy="{top}" r="7" fill="none" stroke="#d55e00" stroke-width="2"/>'
            yield _text(left - 8, top + 18, name, f'text-anchor="end" fill="#d55e00" {halo}')


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{escape(text)}</text>'
