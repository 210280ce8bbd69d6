"""`rlexp dashboard`: serves the report's page, and keeps it up to date."""

from contextlib import suppress

from rlexp.cli.report import comparison_parser, parse_target
from rlexp.errors import Refusal

USUAL_PORT = 8765


def main(argv: list[str]) -> int:
    parser = comparison_parser(
        "rlexp dashboard", "Serve a comparison of runs on 127.0.0.1, live while they are written."
    )
    parser.add_argument(
        "--port", type=int, help=f"0 takes any free one (default: {USUAL_PORT}, if that is free)"
    )
    arguments = parser.parse_args(argv)
    target = parse_target(arguments.target)
    if not 0 <= (arguments.port or 0) <= 65535:
        raise Refusal(f"--port {arguments.port} is not from 0 to 65535.")

    from rlexp.analysis.dashboard import Dashboard  # imports that --help should not cost
    from rlexp.analysis.live import LiveData

    live = LiveData(arguments.dirs, target)
    server = None
    if arguments.port is None:
        with suppress(Refusal):
            server = Dashboard(live, USUAL_PORT)
    with server or Dashboard(live, arguments.port or 0) as dashboard:
        print(f"Dashboard: {dashboard.url} (Ctrl-C stops it)", flush=True)
        dashboard.serve_forever()
    return 0
