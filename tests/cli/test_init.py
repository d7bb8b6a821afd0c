"""`gpuvitals init`: what it finds, what it writes, and the workflows' scripts when they run."""

import json
import os
import re
import shutil
import unittest
from pathlib import Path

import jsonschema
import yaml
from made_up import git, result, save, scenario
from programs import BIN, SOURCE, run
from repositories import ALONE, InRepository

FILES = {"github": ".github/workflows/gpuvitals.yml", "gitlab": ".gitlab/gpuvitals.yml"}
TOOLS = Path(os.environ.get("GPUVITALS_GPU_TOOLS", "/nonexistent"))
PIN = "--commit", "ab" * 20

CMAKE_PROJECT = {
    "CMakeLists.txt": """\ufeffcmake_minimum_required(VERSION 3.22)\r
        project(hashing CXX)  # add_executable(old old.cpp)
        option(HASHING_BENCHMARKS "Build them (slow)" OFF)
        option(HASHING_USE_INTERNAL_GBENCH "Use the submodule" OFF)
        if(HASHING_BENCHMARKS AND (NOT WIN32))
          add_subdirectory(perf)
        endif()""",
    "perf/CMakeLists.txt": """find_package(benchmark REQUIRED)
        ADD_EXECUTABLE(${PROJECT_NAME}_perf perf.cpp)
        target_link_libraries("${PROJECT_NAME}_perf"
                              PRIVATE benchmark::benchmark_main)""",
    "perf/perf.cpp": """#include <benchmark/benchmark.h>
        void hash(benchmark::State& state) {
          for (auto _ : state)
            for (unsigned i = 0, h = 1; i < 1000; ++i) benchmark::DoNotOptimize(h = h * 31 + i);
        }
        BENCHMARK(hash);""",
    "third_party/x/CMakeLists.txt": "add_executable(x x.cpp)\ntarget_link_libraries(x benchmark)",
}
PYTHON_PROJECT = {
    "train.py": "import time\nfor i in range(30):\n"
    "    time.sleep(1000 / 2e5)\n    print('step', i, flush=True)\n"
}
GUARDED = {"CMakeLists.txt": "enable_testing()\ngpuvitals_guard_tests()", ".gitmodules": ""}
ADAPTED = {"CMakeLists.txt": "target_link_libraries(t gpuvitals::googletest)"}
PYTEST = {"pyproject.toml": "[project]", "tests/test_a.py": "def test_a(): ..."}


class Initializing(InRepository):
    def fill(self, files):
        for path in self.tree.iterdir():
            if path.name != ".git":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for name, text in files.items():
            save(self.tree / name, text)

    def init(self, service, *arguments, code=0):
        done = run("gpuvitals", "init", "--json", service, *arguments, cwd=self.tree, env=ALONE)
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return done.stderr if code else json.loads(done.stdout)

    def workflow(self, service):
        return yaml.safe_load((self.tree / FILES[service]).read_text())


class WhatItWrites(Initializing):
    def test_what_it_measures(self):
        for files, command in (
            (CMAKE_PROJECT, "build/perf/hashing_perf"),
            (GUARDED, "ctest --test-dir build --output-on-failure"),
            ({"CMakeLists.txt": "add_executable(solver a.cu)"}, "build/solver"),
            ({"CMakeLists.txt": 'add_executable(cut "#[[ ${'}, "build/cut"),
            (PYTHON_PROJECT | {"model.py": ""}, "python3 train.py"),
            (PYTEST, "python3 -m pytest"),
        ):
            with self.subTest(command):
                self.fill(files)
                self.assertEqual(self.init("github")["command"], command.split())

    def test_it_turns_on_the_benchmarks_and_not_a_copy_of_their_library(self):
        self.fill(CMAKE_PROJECT)
        self.init("github")
        text = (self.tree / FILES["github"]).read_text()
        self.assertIn("-DHASHING_BENCHMARKS=ON", text)
        self.assertNotIn("INTERNAL_GBENCH", text)

    def test_an_existing_build_shows_a_program_that_a_function_added(self):
        self.fill({"CMakeLists.txt": "add_my_benchmark(suite)", "build/out/CMakeCache.txt": ""})
        shutil.copy(os.environ["SUITE"], self.tree / "build/out/suite")
        self.assertEqual(self.init("github")["command"], ["build/out/suite"])

    def test_only_a_python_project_gets_the_wheel_and_before_its_own_requirements(self):
        for service, name in FILES.items():
            self.fill(PYTEST)
            self.init(service)
            text = (self.tree / name).read_text()
            (prefix,) = set(re.findall(r'ci/install" --pip (\S+)', text))
            wheel = f"{prefix}/wheel/*.whl"
            self.assertEqual(re.findall("pip install (.*)", text), [wheel, "-e . pytest"] * 2)
            self.fill(GUARDED)
            self.init(service)
            self.assertNotIn("pip", (self.tree / name).read_text().replace("pipeline", ""))

    def test_it_replaces_nothing(self):
        self.fill(PYTHON_PROJECT | {FILES["github"]: "mine", ".gitlab-ci.yml": "mine"})
        self.assertIn("left as it is", self.init("github", code=2))
        for _ in range(2):
            self.assertIn("include:", " ".join(self.init("gitlab")["to_do"]))
        for name in (FILES["github"], ".gitlab-ci.yml"):
            self.assertEqual((self.tree / name).read_text(), "mine")

    def test_the_address_is_that_of_the_build_or_one_marked_line(self):
        self.fill(PYTHON_PROJECT)
        left = self.init("github", *PIN)["to_do"]
        known = bool(self.workflow("github")["env"]["GPUVITALS_FROM"])
        marks = (self.tree / FILES["github"]).read_text().count("FILL IN")
        self.assertEqual((marks, "FILL IN" in left[0]), (int(not known), not known))

    def test_a_build_notes_its_commit_and_no_credentials_or_folder(self):
        head, out = self.commit("Begin"), self.folder / "origin.cpp"
        script = f"-DSOURCE={self.tree}", f"-DOUT={out}", "-P", SOURCE / "cli/build-origin.cmake"
        for origin, noted in (
            ("https://ada:hunter2@example.org/a/b.git", "https://example.org/a/b.git"),
            ("/home/ada/b", ""),
        ):
            git(self.tree, "remote", "set-url", "origin", origin)
            run(os.environ["CMAKE"], *script, env=ALONE)
            self.assertEqual(re.findall('return "(.*)"', out.read_text()), [noted, head])

    def test_least_permissions_and_no_fork_on_a_runner_of_ones_own(self):
        self.fill(PYTHON_PROJECT)
        self.init("github")
        workflow = self.workflow("github")
        self.assertEqual(workflow["permissions"], {"contents": "read"})
        self.assertEqual(
            {name: job.get("permissions") for name, job in workflow["jobs"].items()},
            {
                "pull-request": None,
                "nightly": {"contents": "write"},
                "pages": {"pages": "write", "id-token": "write"},
            },
        )
        runner = workflow["jobs"]["pull-request"]["runs-on"]
        self.assertIn("head.repo.full_name == github.repository && vars.", runner)

    def test_bad_input_writes_nothing(self):
        self.assertIn("neither", self.init("github", code=2))
        self.fill(PYTHON_PROJECT)
        for arguments, said in (
            (("jenkins",), "github or gitlab"),
            (("github", "--from", "https://ada:hunter2@example.org/r"), "password"),
            (("github", "--commit", "main"), "full hash"),
            (("github", "--", "echo", "${{ secrets.X }}"), "as text"),
            (("gitlab", "--", "echo", "a\nb: c"), "as text"),
        ):
            with self.subTest(arguments):
                self.assertIn(said, self.init(*arguments, code=2))
        self.assertEqual(git(self.tree, "status", "--porcelain"), "?? train.py")


@unittest.skipUnless(TOOLS.exists(), "run ci/fetch-gpu-tools DIR, and set GPUVITALS_GPU_TOOLS=DIR")
class AgainstTools(Initializing):
    def test_actionlint_and_gitlabs_schema(self):
        schema = json.loads(next(TOOLS.glob("python/**/gitlab-ci.json")).read_text())
        for files in (CMAKE_PROJECT, PYTHON_PROJECT, GUARDED, ADAPTED, PYTEST):
            with self.subTest(list(files)):
                self.fill(files)
                self.init("github")
                done = run(TOOLS / "bin/actionlint", FILES["github"], cwd=self.tree)
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
                for name in self.init("gitlab")["written"]:
                    jsonschema.validate(yaml.safe_load((self.tree / name).read_text()), schema)


class Running(Initializing):
    """Each job's scripts, in a fresh clone. The cache has the gpuvitals that is being tested."""

    def set_up(self, service, files, *command):
        source = self.folder / "gpuvitals' source"
        (source / "ci").mkdir(parents=True)
        for name in ("install", "set-up", "packages.txt"):
            shutil.copy(SOURCE / "ci" / name, source / "ci")
        git(source, "init")
        git(source, "add", ".")
        git(source, "commit", "-m", "Begin")
        self.pin = git(source, "rev-parse", "HEAD")
        # A test installs nothing.
        for installer in ("apt-get", "sudo"):
            save(self.folder / "tools" / installer, "#!/bin/sh\n").chmod(0o755)
        self.fill(files)
        self.init(service, "--from", source.as_uri(), "--commit", self.pin, *command)
        self.base = self.commit("Begin")
        git(self.tree, "push", "origin", "main")

    def slow_down(self, name):
        save(self.tree / name, (self.tree / name).read_text().replace("1000", "4000"))
        self.commit("Slow")
        git(self.tree, "push", "origin", "main")

    def start_job(self, cache):
        for name in ("clone", "temp"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        git(self.folder, "clone", "--depth=2", self.origin.as_uri(), "clone")
        git(self.folder / "clone", "checkout", "--detach")
        (self.folder / "temp").mkdir()
        system = re.search("^PRETTY_NAME=(.*)", Path("/etc/os-release").read_text(), re.M)[1]
        way = "" if (self.tree / "CMakeLists.txt").exists() else " pip"
        save(self.folder / cache / ".installed", f"{self.pin} {system}{way}")
        (self.folder / cache / "bin").symlink_to(BIN)
        path = f"{self.folder / 'tools'}:{os.environ['PATH']}"
        return ALONE | {"PATH": path, "TMPDIR": str(self.folder / "temp")}

    def shell(self, script, env):
        return run("/bin/bash", "-ec", script, cwd=self.folder / "clone", env=env)

    def github(self, name, code, **variables):
        env = self.start_job("temp/gpuvitals") | self.workflow("github")["env"] | variables
        env["RUNNER_TEMP"] = str(self.folder / "temp")
        for file in ("GITHUB_PATH", "GITHUB_ENV", "GITHUB_STEP_SUMMARY"):
            env[file] = str(save(self.folder / "temp" / file, ""))
        scripts = [s["run"] for s in self.workflow("github")["jobs"][name]["steps"] if "run" in s]
        for script in scripts:
            added = Path(env["GITHUB_PATH"]).read_text().splitlines()
            done = self.shell(script, env | {"PATH": ":".join([*added, env["PATH"]])})
            expected = code if script is scripts[-1] else 0
            self.assertEqual(done.returncode, expected, script + done.stdout + done.stderr)
        return Path(env["GITHUB_STEP_SUMMARY"]).read_text(), done.stderr

    def gitlab(self, name, code, **variables):
        common, job = (self.workflow("gitlab")[key] for key in (".gpuvitals", name))
        env = self.start_job("clone/.gpuvitals") | common["variables"] | variables
        env["CI_PROJECT_DIR"] = str(self.folder / "clone")
        done = self.shell("\n".join(common["before_script"] + job["script"]), env)
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)

    def test_github_with_cmake_and_google_benchmark(self):
        self.set_up("github", CMAKE_PROJECT)
        summary, _ = self.github("nightly", 0, START="--start")
        self.assertIn("1 run", summary)
        self.assertTrue((self.folder / "clone/gpuvitals-site/index.html").exists())
        self.assertEqual(self.pushed("gpuvitals-history")[0]["context"]["subject"], "Begin")
        self.slow_down("perf/perf.cpp")
        summary, log = self.github("pull-request", 1, GITHUB_EVENT_NAME="pull_request")
        self.assertRegex(summary, r"regressed.*hash")
        self.assertRegex(log, r"(?m)^::error title=hash ")

    def test_github_with_tests_that_give_results(self):
        made = result([scenario("s", {"peak_memory": 1000000000})])
        files = {
            "made.json": json.dumps(made),
            "CMakeLists.txt": """cmake_minimum_required(VERSION 3.22)
                project(tested NONE)
                enable_testing()
                add_test(NAME t COMMAND sh -c [[cp ../made.json "$GPUVITALS_OUT"]])
                if(OFF)
                  target_link_libraries(t gpuvitals::doctest)
                endif()""",
        }
        self.set_up("github", files)
        self.commit("Harmless")
        git(self.tree, "push", "origin", "main")
        self.github("pull-request", 0, GITHUB_EVENT_NAME="pull_request")
        self.slow_down("made.json")
        summary, _ = self.github("pull-request", 1, GITHUB_EVENT_NAME="pull_request")
        self.assertRegex(summary, r"regressed.*peak")

    def test_gitlab_with_a_python_script_whose_argument_stays_text(self):
        word = "it's $(touch made) #: @build"
        script = f"import sys\nassert sys.argv[1:] == [{word!r}]\n" + PYTHON_PROJECT["train.py"]
        self.set_up("gitlab", {"train.py": script}, "--", "python3", "train.py", word)
        self.gitlab("gpuvitals-nightly", 2)
        self.gitlab("gpuvitals-nightly", 0, GPUVITALS_START="1")
        self.assertEqual(len(self.pushed("gpuvitals-history")), 1)
        self.slow_down("train.py")
        request = {"CI_MERGE_REQUEST_IID": "1", "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.base}
        self.gitlab("gpuvitals-merge-request", 1, **request)
        summary = (self.folder / "clone/gpuvitals-summary.md").read_text()
        self.assertRegex(summary, r"regressed.*train.py.*step\\?_time")
