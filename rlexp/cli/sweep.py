"""`rlexp sweep` is `rlexp train -m`."""

from rlexp.cli import train


def main(argv: list[str]) -> int:
    only_shows = {"-c", "--cfg", "-i", "--info", "-sc"} & {word.partition("=")[0] for word in argv}
    return train.main(argv if only_shows else ["--multirun", *argv])
