"""`rlexp check [OVERRIDES]`."""

from rlexp.cli.overrides import parse_config


def main(argv: list[str]) -> int:
    config = parse_config("check", "Try a config, its env and its network briefly.", argv)

    from rlexp.trials.check import check

    check(config)
    return 0
