"""Time `rlexp report` on made-up sweeps of many runs, and how long Chromium takes to open it.

A run has a real run's 500 rows of metrics and 50 evaluations, and a cell has five seeds. Runs of
one seed share one metrics file per batch size, through hard links, to spare the disk.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path

import numpy as np
import yaml
from playwright.sync_api import Page, sync_playwright

RLEXP = Path(sys.executable).with_name("rlexp")
NUM_ENVS = [1, 2, 4, 8, 16, 32, 64, 128]
BATCHES = [128, 256, 512, 1024, 2048]
SEEDS = 5
ROWS, EVALUATIONS, STEPS = 500, 50, 1_024_000
DRAWN = "body[aria-busy=false]"
NO_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def write_sweep(folder: Path, runs: int) -> None:
    """Copies the shape of a short real run, so that it has every key and metric of today."""
    model = folder / ".model"
    overrides = ["algo=ppo", "env=cartpole", "total_steps=16384", "wandb.mode=disabled"]
    command = [RLEXP, "train", *overrides, "diagnostics.every=1", f"output_dir={model}"]
    subprocess.run(command, check=True, capture_output=True)
    config = yaml.safe_load((model / "config.yaml").read_text())
    summary = json.loads((model / "summary.json").read_text())
    names = json.loads((model / "metrics.jsonl").read_text().splitlines()[-1])
    rng = np.random.default_rng(0)
    records = {
        key: write_metrics(model / f"{key[0]}-{key[1]}.jsonl", list(names), rng)
        for key in product(BATCHES, range(4 * SEEDS))
    }
    rates = [round(1e-4 * (1 + index), 6) for index in range(runs)]
    grid = product(rates, BATCHES, NUM_ENVS, range(SEEDS))
    for index, (rate, batch, envs, seed) in enumerate(islice(grid, runs)):
        config |= {"seed": seed, "total_steps": STEPS, "num_envs": envs}
        config |= {"samples_per_update": batch, "steps_per_update": batch // envs}
        config["algo"]["lr"], config["eval"]["points"] = rate, EVALUATIONS
        metrics, last = records[batch, SEEDS * int(rng.integers(4)) + seed]
        summary |= {"env_steps": STEPS, "eval_return": last["eval/return"]}
        summary |= {"steps_per_second": STEPS / last["train_seconds"]}
        run = folder / f"run{index}"
        run.mkdir()
        (run / "config.yaml").write_text(yaml.dump(config, Dumper=yaml.CSafeDumper))
        (run / "summary.json").write_text(json.dumps(summary))
        (run / "metrics.jsonl").hardlink_to(metrics)
    axes = {"algo.lr": [], "samples_per_update": BATCHES, "num_envs": NUM_ENVS, "seed": []}
    (folder / "sweep.json").write_text(json.dumps({"format": 1, "axes": axes}))


def write_metrics(path: Path, names: list[str], rng: np.random.Generator) -> tuple[Path, dict]:
    seconds, pace = rng.uniform(5, 10), rng.uniform(2, 6)
    with path.open("w") as file:
        for number in range(1, ROWS + 1):
            done = number / ROWS
            row = {name: rng.random() for name in names if not name.startswith("eval/")}
            row |= {name: done * seconds / 5 for name in names if name.startswith("time/")}
            row |= {"env_steps": round(done * STEPS), "train_seconds": done * seconds}
            row |= {"update": number, "gradient_steps": 16 * number}
            if number % (ROWS // EVALUATIONS) == 0:
                row["eval/return"] = 500 * np.tanh(pace * done) + rng.normal(0, 15)
            print(json.dumps(row), file=file)
    return path, row


def build(folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen([RLEXP, "report", folder], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("rlexp report failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


@contextmanager
def browser_page(width: int, height: int, scale: float = 1) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=NO_NETWORK
        )
        yield browser.new_page(
            viewport={"width": width, "height": height}, device_scale_factor=scale
        )


def open_page(path: Path) -> tuple[float, float]:
    """Seconds until the charts on the first screen are drawn, and until all are."""
    with browser_page(1360, 800) as page:
        page.set_default_timeout(300_000)
        page.wait_for_timeout(2000)  # for the browser itself to finish starting
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_function(
            """() => [...document.querySelectorAll("figure:not([hidden])")].every((figure) =>
                figure.getBoundingClientRect().top > innerHeight || figure.querySelector("svg"))"""
        )
        first = time.perf_counter() - started
        page.wait_for_selector(DRAWN)
        return first, time.perf_counter() - started


def screenshot(sweep: Path, path: Path) -> None:
    build(sweep)
    with browser_page(1280, 1290, scale=1.5) as page:
        page.goto((sweep / "report" / "index.html").resolve().as_uri())
        page.wait_for_selector(DRAWN)
        curves = page.locator("#curves").bounding_box()
        assert curves, "the sweep has no curves"
        clip = {"x": 0, "y": 0, "width": 1280, "height": curves["y"] + curves["height"] + 16}
        page.screenshot(path=path, full_page=True, clip=clip)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs="+", default=[40, 1000, 10_000])
    parser.add_argument(
        "--screenshot",
        type=Path,
        metavar="SWEEP",
        help="time nothing, and retake docs/images/dashboard.png from this sweep's folder",
    )
    arguments = parser.parse_args()
    if arguments.screenshot:
        screenshot(arguments.screenshot, Path(__file__).parents[1] / "docs/images/dashboard.png")
        return
    print("| runs | build, s | CPU, s | memory, MB | page, MB | first screen, s | all charts, s |")
    print("|---" * 7 + "|")
    for runs in arguments.runs:
        with tempfile.TemporaryDirectory() as name:
            write_sweep(Path(name), runs)
            wall, cpu, memory = build(Path(name))
            page = Path(name, "report", "index.html")
            figures = [wall, cpu, memory, page.stat().st_size / 1e6, *open_page(page)]
        print(f"| {runs:,} |", *(f"{figure:.1f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
