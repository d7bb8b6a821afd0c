"""The docs quote only code that is compiled, and link only to files and headings that exist."""

import re
import unittest

from programs import SOURCE

PAGES = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md"), *SOURCE.glob("results/*.md")]


def squeezed(code):
    return "\n".join(line.strip() for line in code.splitlines() if line.strip())


def anchors(page):
    """As GitHub makes them of the headings."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    headings = re.findall(r"^#+ (.+)$", prose, re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


class Docs(unittest.TestCase):
    def test_each_cpp_block_is_part_of_a_compiled_file(self):
        files = [*SOURCE.glob("examples/*"), *SOURCE.glob("scenarios/*pp")]
        compiled = [squeezed(path.read_text("utf-8")) for path in files if path.is_file()]
        blocks = [
            (page.name, block)
            for page in PAGES
            for block in re.findall(r"```(?:cpp|cuda)\n(.*?)```", page.read_text("utf-8"), re.S)
        ]
        self.assertTrue(blocks)
        for page, block in blocks:
            with self.subTest(page=page, block=block[:60]):
                self.assertTrue(any(squeezed(block) in code for code in compiled))

    def test_each_link_leads_to_a_file_and_its_heading(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, target=path, anchor=anchor):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))
