"""`rlexp advise [OVERRIDES]`."""

from rlexp.cli.overrides import parse_config


def main(argv: list[str]) -> int:
    config = parse_config("advise", "Time each way of collecting on this machine.", argv)

    from rlexp.trials.advice import advise

    advise(config, argv)
    return 0
