import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_the_sdist_carries_all_that_the_demo_needs(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert (site / "pemfc_edge/examples/example.yaml").is_file()
    assert (site / "pemfc_edge/models/default.onnx").is_file()

    # `python -m` looks in its working folder first, so this runs the wheel and not the checkout.
    demo = [sys.executable, "-m", "pemfc_edge", "demo", "--fault", "flooding", "--speed", "1000"]
    shown = subprocess.run(demo, cwd=site, check=True, capture_output=True, text=True, timeout=120)
    assert "ahead of it" in shown.stdout
