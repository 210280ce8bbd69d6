"""`rlexp eval RUN`."""

import argparse
from pathlib import Path

from rlexp.errors import Refusal


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("rlexp eval", description="Evaluate a run's newest policy.")
    parser.add_argument("run", metavar="RUN", type=Path, help="the run's folder")
    parser.add_argument("--episodes", metavar="N", type=float, help="default: as in the run")
    parser.add_argument(
        "--deterministic",
        action=argparse.BooleanOptionalAction,
        help="take the likeliest action; default: as in the run",
    )
    parser.add_argument("--demos", metavar="FILE.npz", type=Path, help="write demonstrations")
    parser.add_argument("--video", metavar="FILE", type=Path, help="film the first episode")
    args = parser.parse_args(argv)
    if args.episodes is not None and not (args.episodes >= 1 and args.episodes.is_integer()):
        raise Refusal(f"--episodes must be a whole number from 1, not {args.episodes:g}.")
    _check_new_file("--demos", args.demos, [".npz"])
    _check_new_file("--video", args.video, [".mp4", ".gif"])

    from rlexp.training.replay import evaluate_run

    given = {"episodes": args.episodes and int(args.episodes), "deterministic": args.deterministic}
    settings = {key: value for key, value in given.items() if value is not None}
    returns, lengths, cut = evaluate_run(args.run, settings, args.demos, args.video)
    print(
        f"Mean return {returns.mean():,.1f} over {len(returns):,} episodes "
        f"(from {returns.min():,.1f} to {returns.max():,.1f}); mean length {lengths.mean():,.1f}."
    )
    if cut.any():
        print(f"Cut short at eval.max_episode_steps: {int(cut.sum()):,}.")
    if args.demos:
        print(f"Wrote {int(lengths.sum()):,} steps to {args.demos}")
    if args.video:
        print(f"Wrote the first episode, with return {returns[0]:,.1f}, to {args.video}")
    return 0


def _check_new_file(option: str, path: Path | None, suffixes: list[str]) -> None:
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise Refusal(f"{option} {path} must end in {' or '.join(suffixes)}.")
    if path.exists():
        raise Refusal(f"{option} {path} exists already. Choose another name.")
    if not path.parent.is_dir():
        raise Refusal(f"{option} {path}: there is no folder {path.parent}.")
