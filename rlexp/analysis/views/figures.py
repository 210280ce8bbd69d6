"""The figure files: the page's charts, side by side, as the page first shows them."""

from pathlib import Path

from rlexp.analysis.curves import SAMPLES, SECONDS
from rlexp.analysis.measures import DIAGNOSTICS
from rlexp.analysis.views.drawing import Draw
from rlexp.analysis.views.parts import Catalogue, Choices, Spec, assemble
from rlexp.analysis.views.templates import CONFIG

HEADLINE = "comparison"
_OVERVIEW = "overview"  # With several envs the headline is too long for a page.
_RETURN_GRIDS: list[tuple[str, Choices]] = [("grid_eval_return", {}), ("grid_run_mean", {})]
# Each figure is rows of charts, by name and with the choices that differ from the defaults.
_FIGURES: dict[str, list[list[tuple[str, Choices]]]] = {
    HEADLINE: [
        _RETURN_GRIDS,
        [("grid_samples_to_target", {}), ("grid_seconds_to_target", {})],
        [("curves", {"axis": SAMPLES})],
        [("curves", {"axis": SECONDS})],
    ],
    _OVERVIEW: [_RETURN_GRIDS],
    "effects": [[("along", {}), ("across", {})]],
    "speed": [[("tradeoff", {}), ("speed_by_envs", {}), ("speed_by_workers", {})], [("time", {})]],
    "batch": [[(measure.name, {}) for measure in DIAGNOSTICS]],
}
_PANEL_WIDTH = 380
_MOST_ENVS = 6


def figures(catalogue: Catalogue) -> dict[str, Spec]:
    """The specs by name, leaving out those with nothing to show."""
    charts = {chart.name: chart for chart in catalogue.charts}
    defaults = {name: options[0][0] for name, options in catalogue.options.items() if options}
    envs = [env for env, _ in catalogue.options["env"]]
    specs = {}
    for name, arrangement in _FIGURES.items():
        if name == _OVERVIEW and len(envs) < 2:
            continue
        blocks = []
        for env in envs[:_MOST_ENVS]:
            base = defaults | {"env": env}
            rows = [
                [assemble(catalogue, charts[c], {**base, **own}, _PANEL_WIDTH) for c, own in row]
                for row in arrangement
            ]
            if drawn := [line for row in rows for line in _lines(list(filter(None, row)))]:
                title = {"text": env, "fontSize": 19, "offset": 16}
                if len(envs) > _MOST_ENVS:
                    title["subtitle"] = f"One of {len(envs)} envs; the page has them all."
                blocks.append(_joined("vconcat", drawn) | {"title": title})
        if blocks:
            specs[name] = _joined("vconcat", blocks) | {"config": CONFIG, "padding": 18}
    return specs


def _lines(charts: list[Spec]) -> list[Spec]:
    """Side by side, unless they have panels side by side themselves."""
    is_narrow = charts and all(chart["columns"] == 1 for chart in charts)
    return [_joined("hconcat", charts)] if is_narrow else charts


def _joined(direction: str, parts: list[Spec]) -> Spec:
    scales = dict.fromkeys(("color", "fill", "shape", "strokeDash"), "independent")
    return {direction: parts, "spacing": 32, "resolve": {"scale": scales}}


def write_figures(specs: dict[str, Spec], folder: Path, cells: int, draw: Draw) -> None:
    for name in _FIGURES:
        svg_path, png_path = folder / f"{name}.svg", folder / f"{name}.png"
        # An earlier report's figure would pass for this one's.
        svg_path.unlink(missing_ok=True)
        png_path.unlink(missing_ok=True)
        if name in specs:
            svg, png = draw(specs[name], 1.5 if cells <= 24 else 1)
            svg_path.write_text(svg, encoding="utf-8")
            png_path.write_bytes(png)
