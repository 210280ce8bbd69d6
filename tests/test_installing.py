import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = "conf", "hydra_plugins", "rlexp"
PIP = sys.executable, "-m", "pip", "--quiet"


def as_wheel():
    subprocess.run([*PIP, "wheel", "--no-deps", "--no-build-isolation", "./source"], check=True)
    return next(Path().glob("*.whl"))


def as_git_url():
    git = "git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init"], ["add", "."], ["commit", "--message=All", "--no-gpg-sign"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    return f"git+{Path('source').resolve().as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
@pytest.mark.thorough("git")
def test_an_install_holds_every_file_and_works_outside_the_checkout(package, monkeypatch):
    for name in SOURCES:
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    files = {
        path.relative_to("source") for name in SOURCES for path in Path("source", name).rglob("*.*")
    }
    venv.create("env", symlinks=True)
    (packages,) = Path("env").glob("lib/*/site-packages")
    subprocess.run(
        [
            *PIP,
            "install",
            "--no-deps",
            "--no-build-isolation",
            "--ignore-installed",
            "--prefix=env",
            package(),
        ],
        check=True,
    )
    shutil.rmtree("source")
    homes = {path: packages / ("rlexp" if path.parts[0] == "conf" else "") / path for path in files}
    assert not [path for path, installed in homes.items() if not installed.exists()]

    # The dependencies are borrowed. A path in a .pth file does not bring the editable rlexp along.
    borrowed = [
        path for path in sys.path if Path(path).name == Path(site.getsitepackages()[0]).name
    ]
    (packages / "borrowed.pth").write_text("\n".join(borrowed))
    shutil.copytree(ROOT / "tests/record/format_1", "old")
    rlexp, installed = ("env/bin/python", "env/bin/rlexp"), set(packages.rglob("*"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    subprocess.run([*rlexp, "report", "old"], check=True)
    assert Path("old/report/index.html").exists()

    # Jobs that start together on an empty compile cache. Once is enough, since that is slow.
    trains = package is as_git_url
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(Path("cache").resolve()))
    sweep = "sweep", "env=cartpole", "num_envs=1,4", "total_steps=1024", "launcher.parallel=2"
    printed = subprocess.check_output([*rlexp, *sweep, f"dry_run={not trains}"], text=True)
    assert "Runs: 2." in printed and bool(list(Path().glob("outputs/*/report"))) == trains
    assert set(packages.rglob("*")) == installed  # So the install may be read-only.
