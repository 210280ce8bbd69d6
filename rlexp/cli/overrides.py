"""The arguments of commands that look at one config without running it."""

import argparse
import os
from pathlib import Path

from rlexp.config.compose import compose
from rlexp.config.overrides import refuse_unused, respell
from rlexp.config.schema import Config


def parse_config(command: str, description: str, argv: list[str]) -> Config:
    parser = argparse.ArgumentParser(f"rlexp {command}", description=description)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="as for rlexp train")
    parser.add_argument("--config-dir", "-cd", metavar="DIR", type=Path, help="more presets")
    args = parser.parse_intermixed_args(argv)
    config_dirs = [os.fspath(args.config_dir.resolve())] if args.config_dir else []
    config = compose(respell(args.overrides, config_dirs), config_dirs)
    refuse_unused(args.overrides, [config])
    return config
