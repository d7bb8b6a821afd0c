"""Where the program, the library and the headers are."""

from pathlib import Path

# Not resolved: in a build tree this file is a link into the source.
PREFIX: Path = Path(__file__).absolute().parent


def get_include() -> str:
    """The folder of the C++ headers. Its parent is the prefix for `find_package(gpuvitals)`."""
    return str(PREFIX / "include")
