import ctypes
import os
import re
import runpy
import shlex
import shutil
import struct
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

import fastclq
from fastclq._c_library import compiler_flags
from fastclq._cli import main

TESTS = Path(__file__).resolve().parent
EXAMPLES = TESTS.parent / "examples"
HEADER = Path(fastclq.get_include(), "fastclq.h").read_text()
FUNCTIONS = set(re.findall(r"\b(fastclq_\w+)\(", HEADER))
ARCHIVE = Path(fastclq.get_library_dir(), "libfastclq.a")

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
SHARED = compiler_flags(cflags=True, libs=True)
STATIC = [*compiler_flags(cflags=True, libs=False), ARCHIVE, "-lm"]
STATIC += ["-Wl,-dead_strip"] if sys.platform == "darwin" else []

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs the GNU linker's tools")
library = np.ctypeslib.load_library("libfastclq", fastclq.get_library_dir())


def c_mean(mean):
    fields = mean.theta.size, mean.theta.ctypes.data, mean.center.ctypes.data, mean.noise_sd
    return struct.pack("NPPd", *fields)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_text(*columns):
    return "".join(" ".join(map(repr, row)) + "\n" for row in np.column_stack(columns).tolist())


def numbers(*results):
    return [value for result in results for value in (result.statistic, result.pvalue)]


def python_tests(x, y, theta, eta, alternative="greater"):
    return (
        fastclq.lr_test(x, y, theta=theta, eta=eta),
        fastclq.hc_test(x, y, theta=theta, eta=eta, alternative=alternative),
        fastclq.bonferroni_test(x, y, theta=theta, eta=eta),
    )


def shifted_views(n, p, q):
    """Simulated views with a centre and a noise level, and their means."""
    rng = np.random.default_rng(n)
    theta, eta = np.full(p, 2 / p**0.5), np.full(q, 1.5 / q**0.5)
    x, y, *_ = fastclq.simulate(n, theta, eta, discordant=n // 100, rng=rng)
    theta = fastclq.MeanEstimate(3 * theta, rng.normal(size=p), 3.0, 0.5)
    eta = fastclq.MeanEstimate(eta / 2, rng.normal(size=q), 0.5, 0.5)
    return 3 * x + theta.center, y / 2 + eta.center, theta, eta


@pytest.mark.parametrize("two_sided", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1, 1), (300, 2, 1), (1000, 11, 4), (600_000, 1, 1)])
def test_known_means_give_the_numbers_of_python(shape, two_sided):
    x, y, theta, eta = shifted_views(*shape)
    arguments = x.ctypes, y.ctypes, ctypes.c_size_t(len(x)), c_mean(theta), c_mean(eta)
    found = np.empty((3, 2))
    assert library.fastclq_lr_test(*arguments, found[0].ctypes) == 0
    assert library.fastclq_hc_test(*arguments, two_sided, found[1].ctypes) == 0
    assert library.fastclq_bonferroni_test(*arguments, found[2].ctypes) == 0
    expected = python_tests(x, y, theta, eta, "two-sided" if two_sided else "greater")
    np.testing.assert_allclose(found.ravel(), numbers(*expected), rtol=1e-9)


@pytest.mark.parametrize("shape", [(50_000, 1, 1), (5000, 11, 4)])
def test_merged_streams_give_the_numbers_of_python(shape):
    x, y, theta, eta = shifted_views(*shape)
    first, second = ctypes.c_void_p(), ctypes.c_void_p()
    for stream, rows in (first, slice(777)), (second, slice(777, None)):
        assert library.fastclq_stream_new(c_mean(theta), c_mean(eta), ctypes.byref(stream)) == 0
        chunk = x[rows].ctypes, y[rows].ctypes, ctypes.c_size_t(len(x[rows]))
        assert library.fastclq_stream_update(stream, *chunk) == 0
    assert library.fastclq_stream_merge(first, second) == 0
    found = np.empty(7)
    assert library.fastclq_stream_lr_test(first, found.ctypes) == 0
    assert library.fastclq_stream_bonferroni_test(first, found[2:].ctypes) == 0
    assert library.fastclq_stream_hc_test(first, 1, found[4:].ctypes, found[6:].ctypes) == 0
    for stream in first, second:
        library.fastclq_stream_free(stream)

    stream = fastclq.Stream(theta, eta)
    stream.update(x, y)
    hc = stream.hc_test(alternative="two-sided")
    expected = [*numbers(stream.lr_test(), stream.bonferroni_test(), hc), hc.statistic_bounds[1]]
    np.testing.assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("n", [1, 50, 600_000])
def test_pvalues_give_the_numbers_of_python(n):
    p = np.random.default_rng(n).random(n)
    found, size = np.empty(3), ctypes.c_size_t(n)
    for function, options, expected in [
        (library.fastclq_higher_criticism, [0], fastclq.higher_criticism(p)),
        (
            library.fastclq_higher_criticism,
            [1],
            fastclq.higher_criticism(p, alternative="two-sided"),
        ),
        (library.fastclq_berk_jones, [], fastclq.berk_jones(p)),
    ]:
        assert function(p.ctypes, size, *options, found.ctypes, found[2:].ctypes) == 0
        assert found.tolist() == [*numbers(expected), expected.threshold]
    assert library.fastclq_hc_pvalue(ctypes.c_double(3), size, 1, found.ctypes) == 0
    assert found[0] == fastclq.hc_pvalue(3, n, alternative="two-sided")


@pytest.mark.parametrize("flags", [SHARED, STATIC], ids=["shared", "static"])
@pytest.mark.links
def test_c_example(flags, tmp_path):
    run("cc", "-std=c99", *STRICT, EXAMPLES / "known_means.c", *flags, "-o", tmp_path / "example")
    x, y, *_ = fastclq.simulate(2000, 2.0, 1.5, discordant=10, rng=0)
    printed = run(tmp_path / "example", "2", "1.5", input=as_text(x, y), env={})
    found = [float(word) for line in printed.splitlines() for word in line.split()[1:]]
    np.testing.assert_allclose(found, numbers(*python_tests(x, y, 2.0, 1.5)), rtol=1e-11)


@pytest.mark.links
@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_cpp_example(tmp_path):
    run("c++", "-std=c++11", *STRICT, EXAMPLES / "stream.cpp", *SHARED, "-o", tmp_path / "example")
    x, y, *_ = fastclq.simulate(5000, 2.0, 1.5, discordant=20, rng=0)
    printed = run(tmp_path / "example", "2", "1.5", input=as_text(x, y))
    stream = fastclq.Stream(2.0, 1.5)
    stream.update(x, y)
    found = [float(word) for word in printed.split()]
    np.testing.assert_allclose(found, [5000, *numbers(stream.lr_test())], rtol=1e-11)


def test_cython_example(tmp_path):
    shutil.copy(EXAMPLES / "without_gil.pyx", tmp_path)
    environment = os.environ | {
        "CFLAGS": shlex.join(["-O0", *compiler_flags(cflags=True, libs=False)]),
        "LDFLAGS": shlex.join(compiler_flags(cflags=False, libs=True)),
        "PYTHONPATH": str(Path(fastclq.__file__).parents[1]),
    }
    options = {"cwd": tmp_path, "env": environment}
    run(sys.executable, "-m", "Cython.Build.Cythonize", "-i", "without_gil.pyx", **options)
    call = "import numpy, without_gil; print(*without_gil.berk_jones(numpy.array([0.01, 0.3])))"
    found = [float(word) for word in run(sys.executable, "-c", call, **options).split()]
    assert found == numbers(fastclq.berk_jones([0.01, 0.3]))


def test_numba_example():
    scan = runpy.run_path(str(EXAMPLES / "from_numba.py"))["scan"]
    p = np.random.default_rng(0).random(40)
    windows = np.lib.stride_tricks.sliding_window_view(p, 25)
    np.testing.assert_array_equal(scan(p, 25), fastclq.higher_criticism(windows).pvalue)


@linux_only
@pytest.mark.links
def test_bad_input_and_failed_allocations_are_clean(tmp_path):
    """Valgrind sees every access. Without it, the sanitizer still finds leaks and bad frees."""
    checker = ["valgrind", "-q", "--error-exitcode=1", "--leak-check=full"]
    flags = ["-g", "-Wl,--wrap=malloc,--wrap=calloc"]
    if not shutil.which("valgrind"):
        checker, flags = [], [*flags, "-fsanitize=address"]
    run("cc", *STRICT, TESTS / "c" / "errors.c", *STATIC, *flags, "-o", tmp_path / "errors")
    assert run(*checker, tmp_path / "errors") == ""


@linux_only
@pytest.mark.parametrize("name", ["libfastclq.so", "libfastclq.a"])
@pytest.mark.links
def test_library_has_only_its_own_names_no_state_and_no_python(name):
    symbols = [line.split()[-2:] for line in run("nm", ARCHIVE.with_name(name)).splitlines()]
    symbols = [symbol for symbol in symbols if len(symbol) == 2]
    assert {symbol for kind, symbol in symbols if kind == "T"} - {"_init", "_fini"} == FUNCTIONS
    assert not [symbol for kind, symbol in symbols if kind == "U" and "Py" in symbol]
    assert not [symbol for kind, symbol in symbols if kind in "bBdD" and "pyx" in symbol]


def test_pxd_and_version_follow_the_header():
    declared = files("fastclq").joinpath("libfastclq.pxd").read_text()
    names = r"\b(?:fastclq_\w+|FASTCLQ_\w\w+)"
    assert set(re.findall(names, declared)) == set(re.findall(names, HEADER))
    version = ".".join(re.findall(r"FASTCLQ_VERSION_\w+ (\d+)", HEADER))
    assert version == fastclq.__version__


def test_config_prints_the_flags_that_build_the_examples(capsys):
    for options, expected in [
        ([], SHARED),
        (["--cflags", "--libs"], SHARED),
        (["--cflags"], SHARED[:1]),
        (["--libs"], SHARED[1:]),
    ]:
        assert main(["config", *options]) == 0
        assert shlex.split(capsys.readouterr().out) == expected
