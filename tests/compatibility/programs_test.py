"""Every flag, variable and exit code of both programs, as a user's shell script has them."""

import json
import os
import re
import subprocess
import sys
import unittest

import h5py
import numpy
from programs import BIN, SOURCE, run, scratch

# Each line is an exit code and a command. The lines of a script share a folder.
SCRIPTS = {
    "gpuvitals-scenarios": """
        0 gpuvitals-scenarios --list --json | grep starved_batches/faulty
        0 gpuvitals-scenarios fixed_pool --device host --data images.h5 --set filters=4 \
            --sizing sizing.txt --repeat 1 --out out --trace traces --junit junit.xml
        0 ls sizing.txt out/*.json traces/*.json junit.xml
        1 GPUVITALS_MACHINE=box GPUVITALS_COMMIT=abc gpuvitals-scenarios fixed_pool --device=host \
            --data images.h5 --set filters=4 --sizing sizing.txt --expect 'peak_memory<=1B' \
            --json >failed.json
        0 grep '"machine":"box"' failed.json | grep '"commit":"abc"'
        0 gpuvitals-scenarios --list --limits limits.txt
        2 GPUVITALS_LIMITS=missing.txt gpuvitals-scenarios --list
        2 gpuvitals-scenarios no_such_scenario
        77 gpuvitals-scenarios small_batch --device auto
        77 gpuvitals-scenarios --self-test --device cuda:0
        1 GPUVITALS_REQUIRE_GPU=1 gpuvitals-scenarios memory_held --device cuda
    """,
    "gpuvitals": """
        2 gpuvitals
        2 gpuvitals no_such_command
        0 GPUVITALS_OUT=checked "$DOCTEST_PROGRAM" --test-case=holds
        0 gpuvitals report checked
    """,
    "gpuvitals ab": """
        0 gpuvitals ab ./fast ./fast --budget 5m --out out --strict --all --config gpuvitals.toml \
            --markdown ab.md --junit ab.xml --annotate --code-quality ab.json \
            --json -- --benchmark_filter=sort
        0 ls out/baseline out/candidate ab.md ab.xml
        0 gpuvitals compare out/baseline out/candidate --interleaved --strict
        1 gpuvitals ab ./fast ./slow
        3 gpuvitals ab ./fast ./fast --budget 0
        2 gpuvitals ab ./fast ./missing
        125 gpuvitals ab --bisect ./fast ./missing
        1 gpuvitals ab --commands --kernels --step tick --name job true false
    """,
    "gpuvitals baseline": """
        2 gpuvitals baseline kept ./fast
        0 gpuvitals baseline kept ./fast --record --repeat 5 --timeout 5m
        0 gpuvitals baseline kept ./fast --strict --all --config gpuvitals.toml \
            --markdown baseline.md --junit baseline.xml --annotate --code-quality base.json --json
        0 ls baseline.md baseline.xml
        1 gpuvitals baseline kept ./slow
        77 gpuvitals baseline kept "$(command -v gpuvitals-scenarios)" -- fixed_pool --device cuda
    """,
    "gpuvitals compare": """
        0 gpuvitals compare sample.json sample.json --interleaved --all --config gpuvitals.toml \
            --markdown compare.md --junit compare.xml --annotate --code-quality quality.json \
            --json | grep '"comparisons"'
        0 ls compare.md compare.xml
        1 gpuvitals compare history/10.json history/29.json --strict
        3 gpuvitals compare sample.json history/10.json
        2 gpuvitals compare sample.json missing.json
    """,
    "gpuvitals completions": """
        0 gpuvitals completions bash --json | grep '"script"'
        2 gpuvitals completions csh
    """,
    "gpuvitals diagnose": """
        0 gpuvitals diagnose --together gpu.csv sample.json --out out
        0 ls out/*.json out/*.html
        0 gpuvitals diagnose images.h5 --images x --labels y --channels first --json
        0 gpuvitals diagnose images.h5 --channels last
        1 gpuvitals diagnose - --expect 'utilization>=80%' <gpu.csv
        2 gpuvitals diagnose missing.log
    """,
    "gpuvitals doctor": """
        0 CUDA_VISIBLE_DEVICES=0 with-stand-in gpuvitals doctor --json
        1 GPUVITALS_REQUIRE_GPU=1 gpuvitals doctor
        2 gpuvitals doctor extra
    """,
    "gpuvitals guard": """
        0 GPUVITALS_GUARD_QUIET=1 gpuvitals guard --name test --expect 'syncs<=1' \
            --baseline kept --config gpuvitals.toml -- true
        0 GPUVITALS_GUARD=off gpuvitals guard --baseline kept --record -- true
        2 gpuvitals guard --json -- true
        42 gpuvitals guard -- sh -c 'exit 42'
    """,
    "gpuvitals init": """
        0 gpuvitals init github --from https://example.org/r --commit "$(printf %040d 1)" \
            --build 'make bench' --json -- ./fast
        2 gpuvitals init github -- ./slow
    """,
    "gpuvitals nightly": """
        2 gpuvitals nightly --branch nights -- true
        0 gpuvitals nightly --history nights --start --out made --shard 1/1 \
            --as benchmarks -- ./fast
        0 gpuvitals nightly --history nights --start --add made --site site --new-within 5 \
            --repository https://example.org/r --config gpuvitals.toml --markdown night.md --json
        3 gpuvitals nightly --history nights --dry-run --once --as benchmarks -- ./slow
        1 gpuvitals nightly --history jobs --start --name job --expect 'utilization>=80%' \
            --step tick --kernels -- true
    """,
    "gpuvitals report": """
        0 gpuvitals report history --out site --machine 'b*' --repository https://example.org/r \
            --config gpuvitals.toml --markdown report.md --json | grep '"changes"'
        0 ls site/index.html report.md
        1 gpuvitals report history --fail-on-regression --new-within 20
        0 gpuvitals report history --export bencher
        0 gpuvitals report history --export github-smaller
        0 gpuvitals report history --export github-bigger
        3 rm history/2[1-9].json && gpuvitals report history --fail-on-regression
        2 gpuvitals report missing
    """,
    "gpuvitals watch": """
        0 gpuvitals watch --out out --grace 1s --json -- true
        0 ls out/*.json
        0 gpuvitals watch --name job -- true
        0 gpuvitals watch --outside -- true
        0 gpuvitals watch --kernels --step tick --fail-on-finding -- echo tick
        0 gpuvitals watch --pid $PPID --for 200ms
        1 gpuvitals watch --expect 'utilization>=80%' -- true
        2 gpuvitals watch --expect nonsense -- true
        42 gpuvitals watch -- sh -c 'exit 42'
    """,
}
OF_EVERY_COMMAND = {"-h", "--help", "--version"}

# Answers like a Google Benchmark program whose time never varies.
BENCHMARK = """
import json, sys
flags = dict(word.partition("=")[::2] for word in sys.argv[1:])
if "--help" in flags:
    print("benchmark [--benchmark_list_tests]")
elif "--benchmark_list_tests" in flags:
    print("sort")
else:
    entries = [{"name": "sort", "real_time": TIME * (1 + i / 1000)} for i in range(5)]
    with open(flags["--benchmark_out"], "w") as out:
        json.dump({"benchmarks": entries}, out)
"""

SETTINGS = """
[[tolerance]]
name = "other"
metric = "*"
change = "10%"
at_least = "50us"
margin = "20%"
better = "lower"
ignore = false
reason = "Why."

[[accept]]
name = "other"
metric = "peak_memory"
commit = "4f2a9c1"
up_to = "3GiB"
reason = "Why."

[[accept]]
name = "other"
removed = true
reason = "Why."

[[rename]]
from = "io/*"
to = "loader/*"
reason = "Why."

[[exclude]]
machine = "other"
file = "other.json"
commit = "4f2a9c1"
reason = "Why."
"""


def night(day):
    """A result whose memory doubles on the 20th."""
    memory = {"value": 1 << (30 if day < 20 else 31), "unit": "B", "better": "lower"}
    return {
        "format": "gpuvitals-result",
        "version": 1,
        "context": {"time": f"2025-03-{day}T02:00:00Z", "commit": f"{day:040}", "machine": "box"},
        "runs": [{"name": "job", "status": "passed", "metrics": {"peak_memory": memory}}],
    }


def write_inputs(folder):
    (folder / "history").mkdir()
    files = {
        "fast": f"#!{sys.executable} -S\nTIME = 10{BENCHMARK}",
        "slow": f"#!{sys.executable} -S\nTIME = 30{BENCHMARK}",
        "gpu.csv": "index, utilization.gpu [%]\n0, 3 %\n0, 5 %\n",
        "gpuvitals.toml": SETTINGS,
        "limits.txt": "*/healthy utilization >= 60%\n",
        "sample.json": (SOURCE / "results/samples/version-1.json").read_text("utf-8"),
        **{f"history/{day}.json": json.dumps(night(day)) for day in range(10, 30)},
    }
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    for program in ("fast", "slow"):
        (folder / program).chmod(0o755)
    with h5py.File(folder / "images.h5", "w") as file:
        file["x"] = numpy.random.default_rng(0).integers(256, size=(64, 3, 8, 8), dtype="uint8")
        file["y"] = numpy.arange(64) % 2


def lines_of(script):
    return [line.split(maxsplit=1) for line in script.strip().splitlines()]


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


class Programs(unittest.TestCase):
    def test_each_line_gives_its_exit_code(self):
        env = {name: value for name, value in os.environ.items() if "GPUVITALS" not in name}
        env |= {"PATH": f"{BIN}:{env['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
        for script in SCRIPTS.values():
            folder = scratch(self)
            write_inputs(folder)
            for code, line in lines_of(script):
                with self.subTest(line=line):
                    done = subprocess.run(
                        ["bash", "-o", "pipefail", "-c", line],
                        cwd=folder,
                        env=env,
                        capture_output=True,
                        check=False,
                    )
                    self.assertEqual(done.returncode, int(code), done.stdout + done.stderr)

    def test_the_scripts_use_every_flag_that_the_help_lists(self):
        for command, script in SCRIPTS.items():
            with self.subTest(command=command):
                for flag in OF_EVERY_COMMAND:
                    self.assertEqual(run(*command.split(), flag).returncode, 0)
                text = run(*command.split(), "--help").stdout.partition("Examples:")[0]
                listed = flags_in(" ".join(re.findall(r"^  (-.*?)(?:  |$)", text, re.M)))
                self.assertIn("--help", listed)
                own = " ".join(line for _, line in lines_of(script) if f"{command} " in line)
                self.assertEqual(listed - OF_EVERY_COMMAND - flags_in(own), set())

    def test_every_command_has_a_script(self):
        listed = run("gpuvitals", "--help").stdout.partition("Commands:")[2].partition("\n\n")[0]
        self.assertCountEqual(
            re.findall(r"^  (\w+)", listed, re.M),
            [command.split()[1] for command in SCRIPTS if " " in command],
        )

    def test_the_scripts_set_every_variable_that_is_read(self):
        sources = [*SOURCE.glob("include/**/*pp"), *SOURCE.glob("cli/**/*pp")]
        text = "".join(path.read_text("utf-8") for path in sources)
        self.assertEqual(
            set(re.findall(r'"(GPUVITALS_(?!DETAIL_)\w+)"', text)),
            set(re.findall(r"(GPUVITALS_\w+)=", "".join(SCRIPTS.values()))),
        )
