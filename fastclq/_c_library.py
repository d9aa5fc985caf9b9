"""Where C compilers find fastclq.h and libfastclq."""

from pathlib import Path


def get_include() -> str:
    """The folder that holds `fastclq.h`.

    Returns
    -------
    str
        For a compiler's -I.

    Examples
    --------
    >>> Path(get_include(), "fastclq.h").is_file()
    True
    """
    return str(Path(__file__).resolve().parent / "include")


def get_library_dir() -> str:
    """The folder that holds `libfastclq`, shared and static.

    Returns
    -------
    str
        For a linker's -L.

    Examples
    --------
    >>> Path(get_library_dir(), "libfastclq.a").is_file()
    True
    """
    return str(Path(__file__).resolve().parent / "lib")


def compiler_flags(*, cflags: bool, libs: bool) -> list[str]:
    """The flags to compile against the header, to link the shared library, or by default both."""
    folder = get_library_dir()
    to_link = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lfastclq", "-lm"]
    to_compile = [f"-I{get_include()}"]
    if cflags == libs:
        return to_compile + to_link
    return to_compile if cflags else to_link
