"""`rlexp resume DIR`."""

import argparse


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "rlexp resume",
        description="Continue a run, or every unfinished run of a sweep, with its last launcher.",
    )
    parser.add_argument("dir", metavar="DIR", help="the folder of a run or of a sweep")
    parser.add_argument(
        "overrides",
        metavar="KEY=VALUE",
        nargs="*",
        help="total_steps (to extend), launcher, launcher.* or dry_run",
    )
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="where launcher presets are")
    args = parser.parse_intermixed_args(argv)

    from rlexp.api import resume

    resume(args.dir, *args.overrides, config_dir=args.config_dir)
    return 0
