"""Has `make` build libwarpkin for a wheel. MAKEFLAGS may give it settings, such as CUDA=0."""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MOST_JOBS = 16


class LibraryHook(BuildHookInterface):  # type: ignore[type-arg,unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install loads the checkout's own library, so that `make` updates it.
        folder = "build" if version == "editable" else "build/wheel"
        cores = min(len(os.sched_getaffinity(0)), MOST_JOBS)
        jobs = [] if "-j" in os.environ.get("MAKEFLAGS", "") else [f"-j{cores}"]
        subprocess.run(["make", *jobs, f"BUILD={folder}", "library"], cwd=self.root, check=True)
        if version != "editable":
            built = Path(self.root, folder, "libwarpkin.so").resolve()
            build_data["force_include"][str(built)] = "warpkin/libwarpkin.so"
        # The library is loaded by ctypes, so one wheel serves every Python on this platform.
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"
