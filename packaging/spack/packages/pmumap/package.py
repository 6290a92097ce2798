# spack repo add packaging/spack && spack install pmumap

import os
import pathlib

from spack.package import *

PAPI_CHECKSUMS = {
    "7.2.0": "a9bff89ccf39915d729e08ae0a0c6a71ce0ebbe98411e9a2eb3c83c8db0af39c",
    "7.1.0": "5818afb6dba3ece57f51e65897db5062f8e3464e6ed294b654ebf34c3991bc4f",
    "7.0.1": "c105da5d8fea7b113b0741a943d467a06c98db959ce71bdd9a50b9f03eecc43e",
}


class Pmumap(AutotoolsPackage):
    """PAPI with pmumap as its CPU component, and the pmumap command. It counts hardware events
    without root, and has metrics that say why a program is slow."""

    # The clone that holds this recipe. In an unpacked release, use `spack dev-build pmumap@0.3`.
    git = pathlib.Path(__file__).resolve().parents[4].as_uri()

    license("BSD-3-Clause")

    version("0.3")

    variant(
        "papi",
        default="7.2.0",
        values=tuple(PAPI_CHECKSUMS),
        multi=False,
        description="The release of PAPI that is built around pmumap",
    )
    variant(
        "components",
        values=any_combination_of("coretemp", "infiniband", "io", "net", "powercap", "rapl"),
        description="PAPI's other components to keep",
    )
    variant("command", default=True, description="Build the pmumap command")

    for release, checksum in PAPI_CHECKSUMS.items():
        resource(
            name=f"papi-{release}",
            url=f"https://icl.utk.edu/projects/papi/downloads/papi-{release}.tar.gz",
            sha256=checksum,
            placement="papi-source",
            when=f"papi={release}",
        )

    depends_on("c", type="build")
    depends_on("fortran", type="build")
    depends_on("autoconf", type="build")
    depends_on("automake@1.14:", type="build")
    depends_on("libtool", type="build")  # Spack asks for it before any autoreconf
    depends_on("binutils", type="build")
    depends_on("perl", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hwloc@2:", when="+command")
    depends_on("jansson", when="+command")
    depends_on("cunit", type="test")

    requires("platform=linux", msg="pmumap counts through Linux perf_event")

    build_directory = "spack-build"

    @property
    def libs(self):
        return find_libraries("libpapi", root=self.prefix, recursive=True)

    def configure_args(self):
        papi = os.path.join(self.stage.source_path, "papi-source")
        components = [name for name in self.spec.variants["components"].value if name != "none"]
        return [
            f"--with-papi-source={papi}",
            f"--with-libpfm={papi}/src/libpfm4",
            f"--with-papi-components={','.join(components)}",
            *self.enable_or_disable("command"),
        ]

    def setup_run_environment(self, env):
        env.set("PAPI_DIR", self.prefix)
        env.set("PAPI_ROOT", self.prefix)
        # For programs that were linked with another PAPI of the same release.
        env.prepend_path("LD_LIBRARY_PATH", self.libs.directories[0])
