"""Builds and runs someone else's project, outside the checkout, in each way in."""

import os
import re
import shutil
import subprocess
import tarfile
import unittest
from pathlib import Path

from programs import BIN, SOURCE, scratch

BUILD = BIN.parent
CXX = os.environ["CXX"]
NVCC = os.environ["CUDACXX"]
CLANG = shutil.which("clang++-19") or CXX
OLDEST_TOOLS = os.environ.get("GPUVITALS_OLDEST_TOOLS")
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
WITH_CUDA = [
    "-DWITH_CUDA=ON",
    f"-DSTAND_IN={BIN}/with-stand-in",
    "-DCMAKE_CUDA_FLAGS=-Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Wconversion,-Werror",
] * bool(NVCC)
NOT_SOURCE = shutil.ignore_patterns("build*", "bundle", ".*")


class Consumer(unittest.TestCase):
    def setUp(self):
        self.folder = scratch(self)
        self.variables = {name: value for name, value in os.environ.items() if value}
        self.project = Path(shutil.copytree(SOURCE / "tests/consumer/project", self.folder / "p"))

    def call(self, *command, code=0, cwd=None):
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.project,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=self.variables,
            check=False,
        )
        self.assertEqual(done.returncode, code, done.stdout)
        return done.stdout

    def configure(self, way, origin, parts, *more, code=0):
        settings = [f"-DWAY={way}", f"-DFROM={origin}", f"-DPARTS={';'.join(parts)}", *more]
        flags = "-DCMAKE_CXX_FLAGS=" + " ".join(WARNINGS)
        return self.call("cmake", "-B", "build", "-G", "Ninja", flags, *settings, code=code)

    def build_and_test(self, way, origin, parts, *more):
        self.configure(way, origin, parts, *more)
        self.call("cmake", "--build", "build", "-j1")
        return self.call("ctest", "--test-dir", "build", "--output-on-failure", "--no-tests=error")

    def compile_and_run(self, compiler, *flags):
        self.call(compiler, "-std=c++20", *WARNINGS, *flags, "use_gpuvitals.cpp", "-o", "program")
        self.assertIn("2 passed on host", self.call("./program", "--device", "host"))

    def install(self):
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "installed")
        return self.folder / "installed"

    def repository(self):
        origin = shutil.copytree(SOURCE, self.folder / "origin", ignore=NOT_SOURCE)
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init", "-b", "main"], ["add", "."], [*who, "commit", "-m", "Copy"]):
            self.call("git", *step, cwd=origin)
        return f"file://{origin}"

    def try_compiled(self, way, origin, *more):
        tested = self.build_and_test(way, origin, ["compiled"], *more)
        for program in ("mixed_shared", "mixed_static"):
            self.assertIn(f"{program}/host/crosses/healthy", tested)
            self.assertIn(f"{program}/host/holds:size=8MiB/healthy", tested)
        needed = self.call("readelf", "--dynamic", "build/compiled/checks")
        self.assertNotRegex(needed, "libcudart|libcupti")

    def test_copied_headers(self):
        shutil.copytree(SOURCE / "include", self.project / "include")
        self.compile_and_run(CLANG, "-Iinclude")

    def test_single_header(self):
        shutil.copy(BUILD / "single-header/gpuvitals.hpp", self.project)
        self.compile_and_run(CXX)

    def test_subdirectory(self):
        hidden = ["CUDAToolkit", "Eigen3", "benchmark", "CLI11", "simdjson"]
        without = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in hidden]
        self.build_and_test("subdirectory", SOURCE, ["doctest"], "-DGPUVITALS_INSTALL=ON", *without)
        self.assertEqual(list(self.project.glob("build/gpuvitals/**/*.o")), [])

        self.call("cmake", "--install", "build", "--prefix", self.folder / "headers")
        shutil.rmtree(self.project / "build")
        self.configure("package", self.folder / "headers", ["doctest"])
        said = self.configure(
            "package", self.folder / "headers", [], "-DCOMPONENTS=compiled", code=1
        )
        self.assertIn("There is no gpuvitals::compiled", said)

    def test_fetch_content(self):
        tested = self.build_and_test("fetch", self.repository(), ["gpuvitals", "benchmark"])
        self.assertIn("host/holds:size=8MiB/healthy", tested)
        self.assertEqual(list(self.project.glob("build/_deps/gpuvitals-build/**/*.o")), [])

    def test_find_package(self):
        prefix = self.install()
        parts = ["hdf5", "workload", "benchmark", *(["cuda"] if NVCC else [])]
        self.build_and_test("package", prefix, parts, *WITH_CUDA)
        self.assertEqual(list(self.project.glob("build/**/gpuvitals_cuda_bodies.dir/**/*.o")), [])

        shutil.rmtree(self.project / "build")
        lacking = ["-DCOMPONENTS=cuda", "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"]
        self.assertIn("no CUDA toolkit", self.configure("package", prefix, [], *lacking, code=1))

    def test_archive(self):
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder / "packed")
        with tarfile.open(next(self.folder.glob("packed/*.tar.gz"))) as archive:
            archive.extractall(self.folder / "unpacked")
        prefix = next((self.folder / "unpacked").iterdir())
        self.assertTrue((prefix / "share/gpuvitals/gpuvitals.hpp").is_file())
        self.assertIn("gpuvitals", self.call(prefix / "bin/gpuvitals", "--version"))
        loaded = re.findall(r"(\S+) => (.*)", self.call("ldd", prefix / "bin/gpuvitals"))
        from_machine = {name for name, path in loaded if not path.startswith(str(prefix))}
        self.assertLessEqual(from_machine, {"libc.so.6", "libm.so.6", "libresolv.so.2"})
        self.assertTrue(list(prefix.glob("share/gpuvitals/licences/libhdf5*")))
        catalogue = self.call("ldd", prefix / "bin/gpuvitals-scenarios")
        self.assertNotRegex(catalogue, rf"libhdf5\S* => (?!{re.escape(str(prefix))})")
        ran = self.call(prefix / "bin/gpuvitals-scenarios", "preallocation", "--device", "host")
        self.assertIn("2 passed on host", ran)
        self.build_and_test("package", prefix, ["gpuvitals"], "-DCOMPONENTS=gpuvitals")

    def test_compiled_installed(self):
        self.try_compiled("package", self.install(), *WITH_CUDA)

    def test_compiled_subdirectory(self):
        self.try_compiled("subdirectory", SOURCE, f"-DCMAKE_CXX_COMPILER={CLANG}")

    @unittest.skipUnless(OLDEST_TOOLS, "set GPUVITALS_OLDEST_TOOLS; see ci/fetch-oldest-tools")
    def test_oldest_tools(self):
        tools = Path(OLDEST_TOOLS)
        cmake, compiler = tools / "bin/cmake", tools / "bin/g++"
        self.assertIn("version 3.22.", self.call(cmake, "--version"))
        self.assertRegex(self.call(compiler, "-dumpversion"), r"^11\b")
        self.call(cmake, "-S", SOURCE, "--preset", "release", "-B", self.folder / "whole")

        self.variables["PATH"] = f"{tools}/bin:{os.environ['PATH']}"
        self.variables["CXX"] = self.variables["CUDAHOSTCXX"] = str(compiler)
        # This compiler has a C library of its own, whose headers must not meet the system's.
        apart = ["-DCMAKE_DISABLE_FIND_PACKAGE_benchmark=ON", "-DGPUVITALS_HDF5_LIBRARY="]
        apart.append(f"-DCMAKE_PREFIX_PATH={tools}")
        self.try_compiled("fetch", self.repository(), *apart, *WITH_CUDA)

    def test_refusals(self):
        gxx_10 = ["-std=c++20", "-U__GNUC__", "-D__GNUC__=10", "-U__clang__"]
        clang_13 = ["-std=c++20", "-U__clang_major__", "-D__clang_major__=13", "-D__clang__"]
        for flags, sentence in [
            (["-std=c++17"], "needs C++20, or else C++17 with"),
            (["-std=c++14", "-DGPUVITALS_COMPILED"], "needs C++20, or else C++17 with"),
            (gxx_10, "needs g++ 11 or later"),
            (clang_13, "or clang++ 14 or later"),
        ]:
            for name in ["probes", "vitals", "gpuvitals", "adapters/doctest", "data/data"]:
                with self.subTest(flags=flags, header=name):
                    header = SOURCE / f"include/gpuvitals/{name}.hpp"
                    said = self.call(CXX, "-w", *flags, "-fsyntax-only", header, code=1)
                    errors = [line for line in said.splitlines() if "error: " in line]
                    self.assertIn(sentence, errors[0], said)
                    self.assertLessEqual(len(errors), 2, said)

        old = self.folder / "old.cmake"
        old.write_text("set(CMAKE_CXX_COMPILER_VERSION 10.5.0)\n")
        said = self.configure("subdirectory", SOURCE, [], f"-DCMAKE_PROJECT_INCLUDE={old}", code=1)
        self.assertIn("gpuvitals needs g++ 11 or later, or clang++ 14 or later", said)

    def test_wrong_unit_does_not_compile(self):
        (self.project / "wrong.cpp").write_text(
            "#include <gpuvitals/metrics.hpp>\nusing namespace gpuvitals;\n"
            "auto limit = peak_memory <= 80_pct;\n"
        )
        command = [CXX, "-std=c++20", "-fsyntax-only", f"-I{SOURCE}/include", "wrong.cpp"]
        said = self.call(*command, code=1)
        self.assertIn("the limit is not in this metric's unit", said)
        self.assertEqual(said.count("error"), 1, said)
        self.assertLessEqual(len(said.splitlines()), 15, said)
