# NOT TRIED: this has never been run under Spack. It is written for Spack 1.0 and later, and was
# only compared with the build systems and packages of Spack's own repository.
#
# In the folder that holds the archive from `make dist`:
#
#   spack repo add CHECKOUT/jobs/spack/spack_repo/warpkin
#   spack install --no-checksum warpkin +cuda cuda_arch=90 ^openmpi schedulers=slurm
from pathlib import Path

from spack.package import Executable, conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Warpkin(MakefilePackage, CudaPackage):
    """Exact dynamic time warping for clusters, on GPUs and CPUs."""

    url = f"file://{Path.cwd()}/warpkin-0.1.0.tar.gz"
    manual_download = True

    # This file is in the archive, so it cannot hold the archive's checksum. `make dist` prints it.
    version("0.1.0")

    variant("matio", default=True, description="Read MATLAB files before version 7.3")
    variant("libzip", default=True, description="Read .npz files")
    variant("openblas", default=True, description="MiniRocket's ridge regression")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("pkgconfig", type="build")
    depends_on("mpi@3:", type=("build", "link", "run"))
    depends_on("hdf5@1.10.5:")
    depends_on("iconv")
    depends_on("zlib-api")
    depends_on("matio", when="+matio")
    depends_on("libzip", when="+libzip")
    # It is loaded at run time, from the search path that Spack gives the program.
    depends_on("openblas~ilp64", when="+openblas", type=("link", "run"))
    depends_on("cuda@12:", when="+cuda")

    for arch in CudaPackage.cuda_arch_values:
        if arch.isdigit() and int(arch) < 75:
            conflicts(f"cuda_arch={arch}", when="+cuda", msg="warpkin needs sm_75 or later")

    @property
    def build_targets(self) -> "list[str]":
        spec = self.spec
        settings = [
            f"MPICC={spec['mpi'].mpicc}",
            f"HDF5_ROOT={spec['hdf5'].prefix}",
            *(
                f"{name.upper()}={spec.satisfies(f'+{name}'):d}"
                for name in ("cuda", "matio", "libzip")
            ),
            # Spack has no slow5lib, and the system's copy must not slip in.
            "SLOW5=0",
        ]
        if spec.satisfies("+cuda"):
            settings.append(f"NVCC={spec['cuda'].prefix.bin.nvcc}")
            if not spec.satisfies("cuda_arch=none"):
                settings.append(f"CUDA_ARCH={','.join(spec.variants['cuda_arch'].value)}")
        return settings

    @property
    def install_targets(self) -> "list[str]":
        return ["install", f"PREFIX={self.prefix}", "MODULES="]

    def check(self) -> None:
        """Takes the place of `make test`, which would install packages."""
        program = Executable(f"{self.stage.source_path}/build/warpkin")
        program("bench", "--shapes", "1x16", "--seconds", "0")  # fails if back ends disagree
