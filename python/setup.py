"""Puts the jars and the launcher in the wheel and the sdist. In a checkout, Maven runs first."""

import shutil
import subprocess
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

PACKAGE = Path(__file__).resolve().parent
CHECKOUT = PACKAGE.parent


def add_runtime(tree: str) -> None:
    """Fills ``busbar/_home`` in a tree, unless the sources have that folder, as an sdist's do."""
    if (PACKAGE / "busbar/_home").is_dir():
        return
    if not (CHECKOUT / "dist/pom.xml").exists():
        raise SystemExit("These sources lack Busbar's jar. Install from a whole checkout instead.")
    if shutil.which("mvn") is None:
        raise SystemExit(
            "Building Busbar from its sources needs Maven, and Java 17 or later. Install them, or "
            "install a built wheel or sdist."
        )
    build = ["mvn", "--batch-mode", "--quiet", "-DskipTests", "-pl", "dist,tools", "-am", "package"]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    subprocess.run([CHECKOUT / "dev/copy-runtime", Path(tree, "busbar/_home")], check=True)


class BuildWithRuntime(build_py):
    def run(self) -> None:
        super().run()
        tree = str(PACKAGE) if self.editable_mode else self.build_lib
        add_runtime(tree)


class SdistWithRuntime(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        add_runtime(base_dir)


setup(cmdclass={"build_py": BuildWithRuntime, "sdist": SdistWithRuntime})
