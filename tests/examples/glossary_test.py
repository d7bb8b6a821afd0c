"""docs/glossary.md agrees with the tables of metrics and causes in the headers."""

import re
import unittest

from programs import SOURCE

PAGE = (SOURCE / "docs/glossary.md").read_text("utf-8")
HEADERS = SOURCE / "include/gpuvitals"
UNITS = {"percent": "%", "seconds": "s", "bytes": "B", "ratio": "x", "rate": "1/s"}
SCALES = {"points": 1, "calls": 1, "ms": 1e-3, "KiB": 1 << 10, "MiB": 1 << 20}


def declared_metrics(code):
    """Each constant's unit and direction."""
    found = {}
    for kind, constants in re.findall(r"inline constexpr metric<(\w*)> (.*?);", code, re.S):
        each = r'\{"(\w+)"(?:,\s*better::(\w+))?(?:,\s*"(.*?)")?\}'
        for name, better, unit in re.findall(each, constants):
            found[name] = unit or UNITS[kind], better or "lower"
    return found


def amount(expression):
    product = 1
    for factor in expression.split("*"):
        product *= {"kibi": 1 << 10, "mebi": 1 << 20}.get(factor.strip()) or float(factor)
    return product


def tolerances(code):
    """Each row's (change, at_least), or None if it is not gated."""
    defaults = (HEADERS / "detail/judge/measurement.hpp").read_text("utf-8")
    shared = dict(re.findall(r"(\w+)(\{\.\w+ = [^{}]*\})", code))
    found = {}
    for name, traits in re.findall(r'\{(\w+), measure_[^"]+"[^"]+",?\s*(.*?)\},\n', code, re.S):
        if counted := re.fullmatch(r"count\(\w+, (.+), (.+)\)", traits):
            found[name] = amount(counted[1]), amount(counted[2])
            continue
        text = shared.get(traits, traits)
        found[name] = None
        if ".of_machine = true" not in text:
            found[name] = tuple(
                amount(re.search(rf"{field} = ([^,;}}]+)", text + defaults)[1])
                for field in ("change", "at_least")
            )
    return found


def written_tolerance(cell):
    if cell == "not gated":
        return None
    change = at_least = 0
    for number, unit in re.findall(r"([\d.]+) (\S+)", cell):
        if unit == "%":
            change = float(number) / 100
        else:
            at_least = float(number) * SCALES[unit]
    return change, at_least


class Glossary(unittest.TestCase):
    def test_each_metric_has_its_unit_direction_and_tolerance(self):
        code = (HEADERS / "metrics.hpp").read_text("utf-8")
        declared, gated = declared_metrics(code), tolerances(code)
        self.assertCountEqual(gated, declared)
        rows = re.findall(r"^\| `(\w+)` \| `(\S+)` \| (lower|higher) \| (.+?) \| \w", PAGE, re.M)
        self.assertCountEqual([row[0] for row in rows], declared)
        self.assertIn("utilization", declared)
        for name, unit, better, tolerance in rows:
            with self.subTest(name):
                self.assertEqual((unit, better), declared[name])
                self.assertEqual(written_tolerance(tolerance), gated[name])

    def test_each_cause_has_a_row_and_each_rule_a_section(self):
        code = (HEADERS / "causes.hpp").read_text("utf-8")
        causes = re.findall(r'cause_name \w+\{"(\w+)"\}', code)
        self.assertIn("memory_leak", causes)
        self.assertEqual(re.findall(r"^\| \[`(\w+)`\]\(causes\.md", PAGE, re.M), sorted(causes))
        sections = re.findall(
            r"^### ([a-z_]+)$", (SOURCE / "docs/causes.md").read_text("utf-8"), re.M
        )
        self.assertCountEqual(sections, re.findall(r"\{cause::(\w+)\.name", code))
