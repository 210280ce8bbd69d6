"""Every chart of a report, and the choices that the reader has."""

from rlexp.analysis.curves import AXES
from rlexp.analysis.measures import (
    DIAGNOSTICS,
    FINAL,
    MEASURES,
    OUTCOMES,
    RUN_MEAN,
    SPEED,
    TO_TARGET,
)
from rlexp.analysis.results import Results
from rlexp.analysis.text import key_title
from rlexp.analysis.views.curve_rows import curve_tables, metric_title
from rlexp.analysis.views.layouts import cell_labels, group_keys, layouts
from rlexp.analysis.views.parts import Catalogue, Chart
from rlexp.analysis.views.rows import EnvRows, head_to_head
from rlexp.analysis.views.templates import templates

_GRID_MEASURES = (FINAL, RUN_MEAN, *TO_TARGET)
CHARTS = [
    *(
        Chart(f"grid_{measure.name}", "grid", "tiles", "tiles", "grid", {"measure": measure.name})
        for measure in _GRID_MEASURES
    ),
    Chart("curves", "curves", "curves", "curves", "series"),
    Chart("along", "effects", "points", "points", "along"),
    Chart("across", "effects", "points", "points", "across"),
    Chart("head_to_head", "effects", "tiles", "head_to_head"),
    Chart("tradeoff", "speed", "tradeoff", "tradeoff", "together"),
    Chart("speed_by_envs", "speed", "points", "points", "by_envs", {"measure": SPEED.name}),
    Chart("speed_by_workers", "speed", "points", "points", "by_workers", {"measure": SPEED.name}),
    Chart("time", "speed", "bars", "time", "series"),
    *(
        Chart(measure.name, "batch", "points", "points", "along", {"measure": measure.name})
        for measure in DIAGNOSTICS
    ),
]


def build_catalogue(results: Results) -> tuple[Catalogue, list[str]]:
    """The catalogue, and the metrics whose curves it has no room for."""
    comparison = results.comparison
    envs = [EnvRows(comparison, env) for env in comparison.envs]
    curves, left_out = curve_tables(comparison)
    tables = {
        "tiles": [env.tiles(measure) for env in envs for measure in _GRID_MEASURES],
        "points": [env.points(measure) for env in envs for measure in MEASURES],
        "head_to_head": head_to_head(comparison, results.answers),
        "tradeoff": [env.tradeoff() for env in envs],
        "time": [env.time_parts() for env in envs],
        "curves": curves,
    }

    def distinct(measure_index: int) -> int:
        samples = (comparison.sample(cell, OUTCOMES[measure_index]) for cell in comparison.cells)
        return len({sample.iqm for sample in samples if sample})

    measures = [measure for index, measure in enumerate(OUTCOMES) if distinct(index)]
    if distinct(0) == 1 < distinct(1):  # Every cell ends at the cap, so start on what differs.
        measures[:2] = RUN_MEAN, FINAL
    drawn = [table.when for table in curves if table.rows]
    options = {
        "env": [(env, env) for env in comparison.envs],
        "group": [(key, key_title(key)) for key in group_keys(comparison)],
        "measure": [(measure.name, measure.title) for measure in measures],
        "metric": list({when["metric"]: metric_title(when["metric"]) for when in drawn}.items()),
        "axis": list({when["axis"]: AXES[when["axis"]] for when in drawn}.items()),
    }
    places, labels = layouts(comparison), cell_labels(comparison)
    return Catalogue(CHARTS, templates(), tables, places, labels, options), left_out
