"""Filming an episode."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym

from rlexp.config.schema import Env
from rlexp.envs.extras import missing_extra
from rlexp.envs.make import EnvMaker
from rlexp.errors import Refusal

_USUAL_FPS = 30


@contextmanager
def filming(config: Env, path: Path) -> Iterator[EnvMaker]:
    """A maker whose first env's steps go to a video, which appears only if all goes well."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # Nothing is shown or played.
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    partial = path.with_name(f".partial{os.getpid()}{path.suffix.lower()}")
    try:
        yield _FilmingMaker(config, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class _FilmingMaker(EnvMaker):
    def __init__(self, config: Env, path: Path) -> None:
        try:
            super().__init__(replace(config, kwargs=config.kwargs | {"render_mode": "rgb_array"}))
        except Refusal as refusal:
            raise Refusal(f'--video needs render_mode="rgb_array". {refusal}') from None
        self._path: Path | None = path

    def __call__(self) -> gym.Env:
        path, self._path = self._path, None
        return _Filmed(super().__call__(), path) if path else super().__call__()


class _Filmed(gym.Wrapper):
    def __init__(self, env: gym.Env, path: Path) -> None:
        super().__init__(env)
        try:
            import imageio_ffmpeg  # noqa: F401  (imageio would ask for it only at the first frame)
            from imageio import v2 as imageio
        except ImportError as error:
            raise missing_extra("--video", error) from None
        fps = env.metadata.get("render_fps") or _USUAL_FPS
        if env.has_wrapper_attr("ale") and env.has_wrapper_attr("frame_skip"):
            fps /= env.get_wrapper_attr("frame_skip")
        options = (
            {"duration": 1000 / fps}
            if path.suffix == ".gif"
            else {"fps": fps, "macro_block_size": 2, "ffmpeg_log_level": "error"}
        )
        self._writer: Any = imageio.get_writer(path, **options)

    def reset(self, **kwargs: Any) -> Any:
        return self._film(self.env.reset(**kwargs))

    def step(self, action: Any) -> Any:
        return self._film(self.env.step(action))

    def close(self) -> None:
        self._writer.close()
        super().close()

    def _film(self, result: Any) -> Any:
        try:
            frame = self.env.render()
        except gym.error.DependencyNotInstalled as error:
            raise missing_extra("--video", error) from None
        if frame is None:
            raise Refusal("--video: the env's render() returned no image.")
        self._writer.append_data(frame)
        return result
