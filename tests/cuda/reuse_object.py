"""A compiler launcher for a copy of the source:  reuse_object.py SOURCE BUILD COPY COMMAND...

Where BUILD has made an object from the same text with the same flags, it is taken from there.
Anything else is compiled without optimization, for which a test has no use.
"""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path


def essence(command):
    """Its words, but for those that cannot change the object."""
    words = iter(command)
    for word in words:
        if word in ("-MT", "-MF", "-o"):
            next(words)
        elif word not in ("-MD", "-Werror"):
            yield word


def main(source, build, copy, *command):
    def original(text):
        return text.replace(f"{Path.cwd()}/", f"{build}/").replace(f"{copy}/", f"{source}/")

    output, unit = command[command.index("-o") + 1], command[-1]
    built = Path(build, output)
    # A path in a macro ends up in the object.
    wanted = [word if word.startswith("-D") else original(word) for word in essence(command)]
    entries = json.loads(Path(build, "compile_commands.json").read_text("utf-8"))
    if (
        built.exists()
        and any(list(essence(shlex.split(entry["command"]))) == wanted for entry in entries)
        and Path(original(unit)).read_text("utf-8") == original(Path(unit).read_text("utf-8"))
    ):
        # The preprocessor still fails on a header that the copy lacks.
        subprocess.run([*command, "-E"], check=True)
        shutil.copyfile(built, output)
    else:
        subprocess.run([*command, "-O0"], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
