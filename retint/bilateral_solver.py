"""The fast bilateral solver (Barron and Poole 2016), the post-processing of WACM's section IV-F."""

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.ndimage import map_coordinates
from scipy.sparse.linalg import cg

CELL_PIXELS = 8
CELL_LEVELS = 8
SMOOTHNESS = 4.0
"""λ. Every pixel has a colour, so the 128 that suits sparse scribbles would wash them out."""

_BALANCING_ROUNDS = 10
_ITERATIONS = 25


def _places(guide: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "3 h w"]:
    """Where each pixel lies in the grid. Cell i reaches from i to i + 1."""
    return np.stack([*(np.indices(guide.shape) + 0.5) / CELL_PIXELS, guide * 255 / CELL_LEVELS])


def _blur(codes: Int[np.ndarray, " vertices"], sides: Int[np.ndarray, "3"]) -> sparse.csr_array:
    """The sum of the [1, 2, 1] blurs along the grid's three axes."""
    blur = 6 * sparse.eye_array(len(codes))
    for stride in (sides[1] * sides[2], sides[2], 1):
        _, here, there = np.intersect1d(codes + stride, codes, True, return_indices=True)
        links = sparse.coo_array((np.ones(len(here)), (here, there)), blur.shape)
        blur = blur + links + links.T
    return blur.tocsr()


def smooth(
    targets: Float[np.ndarray, "c h w"], guide: Float[np.ndarray, "h w"]
) -> Float[np.ndarray, "c h w"]:
    """The planes nearest to `targets` that are smooth wherever the guide, in 0..1, is."""
    places = _places(guide)
    cells = places.reshape(3, -1).astype(int)
    # A spare cell on each axis keeps a neighbour from wrapping into the next row.
    sides = cells.max(1) + 2
    codes, vertex = np.unique(np.ravel_multi_index(tuple(cells), sides), return_inverse=True)
    blur, counts = _blur(codes, sides), np.bincount(vertex).astype(float)
    balance = np.ones_like(counts)
    for _ in range(_BALANCING_ROUNDS):
        balance = np.sqrt(balance * counts / (blur @ balance))
    affinity = sparse.diags_array(balance) @ blur @ sparse.diags_array(balance)
    system = sparse.diags_array(SMOOTHNESS * affinity.sum(1) + counts) - SMOOTHNESS * affinity
    jacobi = sparse.diags_array(1 / system.diagonal())

    def interpolate(values: Float[np.ndarray, " vertices"]) -> Float[np.ndarray, "h w"]:
        grid = np.zeros(sides)
        grid.flat[codes] = values
        return map_coordinates(grid, places - 0.5, order=1, mode="nearest")

    # A pixel that took its own cell's value alone would show the cells as blocks.
    occupied = interpolate(np.ones_like(counts))

    def solve(target: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "h w"]:
        sums = np.bincount(vertex, target.ravel())
        values, _ = cg(system, sums, sums / counts, maxiter=_ITERATIONS, M=jacobi)
        return interpolate(values) / occupied

    return np.stack([solve(target) for target in targets], dtype=np.float32)
