# SPDX-License-Identifier: BSD-2-Clause
# Spack's recipes take their vocabulary from one import.
# flake8: noqa: F403,F405

from pathlib import Path

from spack.package import *


class OfiWeft(MesonPackage):
    """A libfabric utility provider that gives MPI and other programs reliable-datagram endpoints
    over the verbs and tcp providers, and resumes broken connections without loss."""

    # The checkout that holds this recipe. In an unpacked archive, use "spack dev-build".
    git = Path(__file__).resolve().parents[4].as_uri()

    license("BSD-2-Clause")

    version("develop")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("meson@1.0.0:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("libfabric@1.17:")
    depends_on("rdma-core")
    depends_on("libsodium")
    depends_on("xxhash@0.8:")
    # For weft_top.
    depends_on("jansson@2.11:")
    depends_on("ncurses")
    requires(
        "^libfabric fabrics=tcp",
        "^libfabric fabrics=verbs",
        policy="any_of",
        msg="ofi_weft runs over libfabric's tcp or verbs provider",
    )

    def meson_args(self):
        return ["-Dtests=disabled"]

    def setup_run_environment(self, env):
        # By itself, libfabric looks for plug-ins only under its own prefix.
        env.prepend_path("FI_PROVIDER_PATH", self.prefix.lib.libfabric)
