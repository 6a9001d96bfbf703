"""Puts the jars in the wheel and in the sdist. In a checkout, Maven builds them first."""

import shutil
import subprocess
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

PACKAGE = Path(__file__).resolve().parent
CHECKOUT = PACKAGE.parent


def add_jars(tree: str, version: str) -> None:
    """Fills the package's home in a tree, unless the sources have one, as those of an sdist do."""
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
    home = Path(tree, "busbar/_home")
    (home / "conf").mkdir(parents=True, exist_ok=True)
    shutil.copy(CHECKOUT / f"dist/target/busbar-{version}.jar", home)
    shutil.copy(CHECKOUT / "tools/target/busbar-tools.jar", home)
    shutil.copy(CHECKOUT / "conf/find-gpus.sh", home / "conf")
    shutil.copy(CHECKOUT / "NOTICE", home)
    shutil.copytree(CHECKOUT / "licenses", home / "licenses", dirs_exist_ok=True)


class BuildWithJars(build_py):
    def run(self) -> None:
        super().run()
        tree = str(PACKAGE) if self.editable_mode else self.build_lib
        add_jars(tree, self.distribution.get_version())


class SourcesWithJars(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        add_jars(base_dir, self.distribution.get_version())


setup(cmdclass={"build_py": BuildWithJars, "sdist": SourcesWithJars})
