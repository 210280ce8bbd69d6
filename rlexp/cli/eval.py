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
    args = parser.parse_args(argv)
    if args.episodes is not None and not (args.episodes >= 1 and args.episodes.is_integer()):
        raise Refusal(f"--episodes must be a whole number from 1, not {args.episodes:g}.")
    if args.demos and args.demos.suffix.lower() != ".npz":
        raise Refusal(f"--demos {args.demos} must end in .npz.")
    if args.demos and args.demos.exists():
        raise Refusal(f"--demos {args.demos} exists already. Choose another name.")
    if args.demos and not args.demos.parent.is_dir():
        raise Refusal(f"--demos {args.demos}: there is no folder {args.demos.parent}.")

    from rlexp.training.replay import evaluate_run

    given = {"episodes": args.episodes and int(args.episodes), "deterministic": args.deterministic}
    settings = {key: value for key, value in given.items() if value is not None}
    returns, lengths, cut = evaluate_run(args.run, settings, args.demos)
    print(
        f"Mean return {returns.mean():,.1f} over {len(returns):,} episodes "
        f"(from {returns.min():,.1f} to {returns.max():,.1f}); mean length {lengths.mean():,.1f}."
    )
    if cut.any():
        print(f"Cut short at eval.max_episode_steps: {int(cut.sum()):,}.")
    if args.demos:
        print(f"Wrote {int(lengths.sum()):,} steps to {args.demos}")
    return 0
