"""Builds Hutch for a wheel, which installs it into the environment as `make install` would."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("Hutch has no editable install; use PYTHONPATH=build/python instead")
        root = Path(self.root)
        self.prefix = Path(tempfile.mkdtemp())
        # With pip's own, the build's virtual environments would not find their packages.
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        for command in (["make", "all", "python"], [root / "packaging/install", self.prefix]):
            subprocess.run(command, cwd=root, env=env, check=True)

        extension = root / "build/python/hutch/_native.abi3.so"
        subprocess.run(["strip", extension, "-o", self.prefix / extension.name], check=True)
        build_data["force_include"][str(self.prefix / extension.name)] = f"hutch/{extension.name}"
        build_data["shared_scripts"] = {str(path): path.name for path in self.prefix.glob("bin/*")}
        # Not lib, which `pip --target` would drop.
        build_data["shared_data"] = {
            str(self.prefix / "lib/libhutch.so.0"): "libexec/libhutch.so.0",
            str(self.prefix / "share"): "share",
        }
        build_data["pure_python"] = False
        build_data["tag"] = "cp310-abi3-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.prefix)
