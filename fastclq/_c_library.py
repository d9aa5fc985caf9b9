"""Where C compilers find fastclq.h and libfastclq."""

from pathlib import Path


def get_include() -> str:
    """The folder that holds `fastclq.h`.

    Examples
    --------
    >>> Path(get_include(), "fastclq.h").is_file()
    True
    """
    return str(Path(__file__).resolve().parent / "include")


def get_library_dir() -> str:
    """The folder that holds `libfastclq`, shared and static.

    Examples
    --------
    >>> Path(get_library_dir(), "libfastclq.a").is_file()
    True
    """
    return str(Path(__file__).resolve().parent / "lib")


def compiler_flags(*, cflags: bool, libs: bool) -> list[str]:
    """The flags to compile against the header, and to link and later find the shared library."""
    folder = get_library_dir()
    to_link = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lfastclq", "-lm"]
    return ([f"-I{get_include()}"] if cflags else []) + (to_link if libs else [])
