"""Draws figures in a worker, since Vega takes about as long to start as the analysis does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rlexp.processes.channel import Channel
from rlexp.processes.worker import Worker

Draw = Callable[[dict[str, Any], float], tuple[str, bytes]]  # From spec and scale to SVG and PNG.


@contextmanager
def drawing() -> Iterator[Draw]:
    worker = Worker("the process that draws figures", _serve)

    def draw(spec: dict[str, Any], scale: float) -> tuple[str, bytes]:
        worker.send((spec, scale))
        return worker.receive()

    try:
        yield draw
    finally:
        worker.kill()


def _serve(channel: Channel) -> None:
    import vl_convert

    def draw(spec: dict[str, Any], scale: float) -> tuple[str, bytes]:
        svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
        return svg, vl_convert.svg_to_png(svg, scale=scale)

    draw({"mark": "point", "title": "Loads Vega and the fonts"}, 1)
    while True:
        channel.send(draw(*channel.receive()))
