"""Redraw the paper's Figures 1 to 3 and measure the phase diagram: python studies/figures.py"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from phase_diagram import BETAS, DRAWS, RS, SS, TESTS, half_power_beta, measure, print_table
from PIL import Image

from fastclq import detection_boundary
from fastclq._known.boundaries import optimal_region

FOLDER = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "figures"
REGION_COLOURS = ["#0072b2", "#56b4e9", "#009e73", "#e69f00", "#f0e442"]


def save(figure, name):
    path = FOLDER / f"{name}.png"
    figure.savefig(path, dpi=100)
    Image.open(path).convert("RGB").quantize(128, dither=Image.Dither.NONE).save(
        path, optimize=True
    )


def figure_1():
    figure, axes = plt.subplots(figsize=(5.5, 3.6), layout="constrained")
    r = np.linspace(1e-9, 1.2, 400)
    for test, equation, colour in (
        ("optimal", 20, "tab:blue"),
        ("difference", 11, "tab:orange"),
        ("sum", 15, "tab:red"),
    ):
        axes.plot(r, detection_boundary(r, test=test), colour, label=f"{test} ({equation})")
    axes.set(xlabel="r", ylabel="β", title="Detectable below each curve")
    axes.legend()
    save(figure, "figure-1")


def figure_2():
    figure = plt.figure(figsize=(10, 3.4), layout="constrained")
    r, s = np.meshgrid(np.linspace(1e-9, 1, 160), np.linspace(0, 1, 160) ** 2)
    colours = np.array(REGION_COLOURS)[optimal_region(r, s)]
    for place, azimuth in enumerate((-115, -160, 140), 1):
        axes = figure.add_subplot(1, 3, place, projection="3d", azim=azimuth, elev=22)
        beta = detection_boundary(r, s)
        axes.plot_surface(r, s, beta, facecolors=colours, rstride=1, cstride=1, antialiased=False)
        axes.set(xlabel="r", ylabel="s", zlabel="β*", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.set_box_aspect(None, zoom=0.8)
    save(figure, "figure-2")


def figure_3():
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    r, s = np.meshgrid(np.linspace(1e-9, 0.9, 600), np.linspace(0, 0.25, 600))
    regions = left.pcolormesh(
        r, s, optimal_region(r, s) + 1, cmap=ListedColormap(REGION_COLOURS), vmin=0.5, vmax=5.5
    )
    figure.colorbar(regions, ticks=range(1, 6), label="case of Theorem 3.2")
    left.set(xlabel="r", ylabel="s")
    for value in 0, 0.01, 1 / 16, 0.3, 2, np.inf:
        right.plot(r[0], detection_boundary(r[0], value), label=f"s = {value:g}")
    right.set(xlabel="r", ylabel="β*")
    right.legend()
    save(figure, "figure-3")


def phase_diagram(s, powers):
    figure, grid = plt.subplots(
        len(DRAWS), len(TESTS), figsize=(11, 8.4), sharex=True, sharey=True, layout="constrained"
    )
    r = np.linspace(1e-9, RS[-1] + 0.1, 200)
    for n, row in zip(DRAWS, grid, strict=True):
        for (test, boundary), power, axes in zip(TESTS.items(), powers[n], row, strict=True):
            cells = axes.pcolormesh(RS, BETAS, power.T, cmap="Blues", vmin=0, vmax=1.25)
            axes.plot(r, detection_boundary(r, s), "k--", lw=1, label="optimal boundary")
            own = detection_boundary(r, s, test=boundary)
            axes.plot(r, own, "k", label="the paper's boundary for this test")
            axes.plot(RS, half_power_beta(power), ".-", color="#d55e00", label="power 1/2")
            axes.set(title=f"{test}, n = {n:,}", xlabel="r", ylabel="β", xlim=(0, 1), ylim=(0, 1))
            axes.title.set_fontsize(10)
            axes.label_outer()
    figure.colorbar(cells, ax=grid, label="power at 5%", shrink=0.5).ax.set_ylim(0, 1)
    figure.legend(handles=axes.lines, loc="outside lower center", ncols=3)
    figure.suptitle(f"Simulated power with known means, s = {s}")
    save(figure, f"phase-diagram-s{s}")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    figure_1()
    figure_2()
    figure_3()
    for s in SS:
        powers = {n: measure(n, s) for n in DRAWS}
        phase_diagram(s, powers)
        print_table(s, powers)
