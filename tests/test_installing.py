import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = "conf", "hydra_plugins", "rlexp"


@pytest.mark.thorough("True")  # Its kernels are compiled anew.
@pytest.mark.parametrize("trains", [False, True])
def test_a_wheel_holds_every_file_and_works_outside_the_checkout(trains):
    for name in SOURCES:
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    files = {
        path.relative_to("source") for name in SOURCES for path in Path("source", name).rglob("*.*")
    }
    venv.create("env", symlinks=True)
    (packages,) = Path("env").glob("lib/*/site-packages")
    pip = sys.executable, "-m", "pip", "--quiet"
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "./source"], check=True)
    (wheel,) = Path().glob("*.whl")
    subprocess.run([*pip, "--python", "env/bin/python", "install", "--no-deps", wheel], check=True)
    shutil.rmtree("source")
    homes = {path: packages / ("rlexp" if path.parts[0] == "conf" else "") / path for path in files}
    assert not [path for path, installed in homes.items() if not installed.exists()]

    # The dependencies are borrowed. A path in a .pth file does not bring the editable rlexp along.
    borrowed = [
        path for path in sys.path if Path(path).name == Path(site.getsitepackages()[0]).name
    ]
    (packages / "borrowed.pth").write_text("\n".join(borrowed))
    shutil.copytree(ROOT / "tests/record/format_1", "old")
    subprocess.run(["env/bin/rlexp", "report", "old"], check=True)
    assert Path("old/report/index.html").exists()
    sweep = "env/bin/rlexp", "sweep", "env=cartpole", "num_envs=1,4", "total_steps=1024"
    printed = subprocess.check_output([*sweep, f"dry_run={not trains}"], text=True)
    assert "Runs: 2." in printed and bool(list(Path().glob("outputs/*/report"))) == trains
