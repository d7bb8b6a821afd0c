"""Which tests gpuvitals_guard_tests() wraps, and that they stay what they were."""

import json
import os

from guarding import Case
from programs import BIN, SOURCE

CMAKE, CTEST = os.environ["CMAKE"], os.environ["CTEST"]
START = f"""
cmake_minimum_required(VERSION 3.22)
project(other LANGUAGES NONE)
enable_testing()
include([[{SOURCE}/cmake/guard.cmake]])
set(GPUVITALS_EXECUTABLE [[{BIN}/gpuvitals]] CACHE FILEPATH "")
"""
ODD_TESTS = r"""
add_test(NAME words COMMAND sh -c [[printf '<%s>' "$@"]] sh "a b" "" "c\;d" [[${x}]] "[" --)
set_tests_properties(words PROPERTIES PASS_REGULAR_EXPRESSION "^<a b>.*<-->\n?$")
add_test(NAME "odd [name] é" COMMAND sh -c [[test "$COLOUR $PWD" = "red /"]])
set_tests_properties("odd [name] é" PROPERTIES ENVIRONMENT COLOUR=red WORKING_DIRECTORY /
                     LABELS own TIMEOUT 50 FAIL_REGULAR_EXPRESSION guard)
add_test(NAME skips COMMAND sh -c "exit 9")
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 9)
add_test(NAME fails COMMAND false)
add_test(NAME crashes COMMAND sh -c "kill -SEGV $$")
add_test(NAME should_fail COMMAND false)
add_test(NAME should_have_failed COMMAND true)
set_tests_properties(should_fail should_have_failed PROPERTIES WILL_FAIL ON)
add_test(NAME own_pattern COMMAND echo good bad)
set_tests_properties(own_pattern PROPERTIES FAIL_REGULAR_EXPRESSION bad
                     PASS_REGULAR_EXPRESSION good)
file(WRITE ${CMAKE_BINARY_DIR}/nearby "#!/bin/sh\n")
file(CHMOD ${CMAKE_BINARY_DIR}/nearby PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
add_test(local nearby)
"""


class Wrapping(Case):
    def configure(self, top, *more, code=0, **below):
        (self.folder / "CMakeLists.txt").write_text(START + top)
        for name, text in below.items():
            (self.folder / name).mkdir()
            (self.folder / name / "CMakeLists.txt").write_text(text)
        return self.call(CMAKE, "-B", "build", *(more or ["-GNinja"]), code=code, machine=None)

    def commands(self, where="build", **more):
        done = self.call(CTEST, "--test-dir", where, "--show-only=json-v1", machine=None, **more)
        return {test["name"]: test["command"] for test in json.loads(done.stdout)["tests"]}

    def guarded(self, **more):
        return {name for name, command in self.commands(**more).items() if "guard" in command}

    def test_tests_end_as_they_would_alone(self):
        self.configure("gpuvitals_guard_tests()" + ODD_TESTS)
        alone = {"GPUVITALS_GUARD": "off"}
        plain = self.commands(env=alone)
        for name, command in self.commands().items():
            self.assertEqual(command[command.index("--") + 2 :], plain[name][1:])

        def endings(**more):
            done = self.call(CTEST, "--test-dir", "build", code=8, **more)
            lines = [line for line in done.stdout.splitlines() if line.endswith(" sec")]
            return [line.rsplit(maxsplit=2)[0] for line in lines if "Test " in line and "#" in line]

        expected = endings(env=alone)
        self.assertEqual(sum(line.endswith("Passed") for line in expected), 4, expected)
        self.assertEqual(endings(), expected)
        self.assertEqual(endings(machine="--fail nvmlInit_v2::9"), expected)

    def test_an_address_in_a_discovered_name_is_not_in_the_baselines_name(self):
        lasting = {
            "a.Pool.Frees/0x55cce69708c0.fast": ("0", "a.Pool.Frees/#0.fast"),
            "Pool.Frees/gpu  # GetParam() = 0x4052a0": (
                "gpu",
                "Pool.Frees/gpu  # GetParam() = #gpu",
            ),
            "Pool.Frees/(2, 16-byte object <A0-3F 00-55>)": ("3", "Pool.Frees/(2, #3)"),
            "Pool.Frees/128": ("4", "Pool.Frees/128"),
        }
        tests = (
            f"add_test([[{name}]] true --gtest_filter=All/Pool.Frees/{parameter} --more)\n"
            for name, (parameter, _) in lasting.items()
        )
        (self.folder / "found.cmake").write_text("".join(tests))
        self.configure("""
            gpuvitals_guard_tests()
            set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/found.cmake)""")
        commands = self.commands()
        for name, (_, stored) in lasting.items():
            self.assertIn(f"--name={stored}", commands[name])

    def test_it_holds_in_its_directory_and_below_wherever_it_stands(self):
        self.configure(
            "add_test(top true)\nadd_subdirectory(gpu)\nadd_subdirectory(other)\n",
            gpu="add_test(before true)\nadd_subdirectory(../deep deep)\n"
            'gpuvitals_guard_tests(BASELINE kept EXCLUDE "^slow")\n'
            "add_test(after true)\nadd_test(slow true)\n",
            deep="add_test(deep true)\n",
            other="add_test(other true)\n",
        )
        self.assertEqual(self.guarded(), {"before", "after", "deep"})
        (command,) = self.commands("build/gpu/deep").values()
        self.assertIn(str(self.folder / "gpu/kept/deep"), command)

    def test_include_picks_tests_under_a_generator_with_configurations(self):
        tests = 'add_test(gpu_a true)\nadd_test(b true)\ngpuvitals_guard_tests(INCLUDE "^gpu_")'
        self.configure(tests, "-GNinja Multi-Config")
        self.assertEqual(self.guarded(), {"gpu_a"})

    def test_a_slip_in_the_call_is_refused(self):
        for call in ("BASELINE ${misspelled}", 'EXPECT ""', "baselines"):
            done = self.configure(f"gpuvitals_guard_tests({call})", code=1)
            self.assertIn("gpuvitals_guard_tests", done.stderr)
