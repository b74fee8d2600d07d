import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distributions
from pathlib import Path

from bs4 import BeautifulSoup
from packaging.specifiers import SpecifierSet

from tests.support.installations import Installation


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True)


def build_wheel(checkout, folder):
    """Through the sdist, and from sources alone: a catalogue compiled earlier must not help."""
    leftovers = shutil.ignore_patterns(".*", "*.mo", "__pycache__", "dist")
    source = shutil.copytree(checkout, folder / "source", ignore=leftovers)
    shutil.copy(checkout / ".gitignore", source)  # it decides what the build leaves out
    python("-m", "build", "--no-isolation", "--outdir", folder / "dist", source)
    shutil.rmtree(source)
    (wheel,) = (folder / "dist").glob("*.whl")
    return wheel


def install(wheel, folder):
    """Into a new environment that borrows our dependencies, but cannot see the checkout."""
    venv.create(folder, symlinks=True)
    pip = ["-m", "pip", "--python", folder / "bin" / "python"]
    python(*pip, "install", "--no-deps", "--no-index", wheel)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "portal"


def test_the_demo_from_a_wheel_serves_russian_pages_with_their_styles(tmp_path, pytestconfig):
    checkout = pytestconfig.rootpath
    program = install(build_wheel(checkout, tmp_path), tmp_path / "venv")
    installation = Installation(tmp_path, program=program)
    installation.env.pop("PYTHONPATH", None)

    with installation.serve("demo") as demo:
        page = BeautifulSoup(demo.get("/").text, "html.parser")
        styles = demo.get(page.select_one("link[rel=stylesheet]")["href"])

    assert page.h1.get_text(strip=True) == "Вход"
    assert styles.headers["Content-Type"].startswith("text/css")
    assert styles.content == (checkout / "static" / "portal.css").read_bytes()


def test_every_pinned_package_installs_on_the_oldest_python(pytestconfig):
    pins = (pytestconfig.rootpath / "constraints.txt").read_text().splitlines()
    pinned = [found for found in distributions() if f"{found.name}=={found.version}" in pins]
    needs = {found.name: found.metadata.get("Requires-Python", "") for found in pinned}
    assert needs
    assert [name for name in needs if "3.11.0" not in SpecifierSet(needs[name])] == []
