"""The fast bilateral solver (Barron and Poole 2016), the post-processing of WACM's section IV-F."""

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse.linalg import cg

CELL_PIXELS = 8
CELL_LEVELS = 8
SMOOTHNESS = 4.0
"""λ. Every pixel has a colour, so the 128 that suits sparse scribbles would wash them out."""

_BALANCING_ROUNDS = 10
_ITERATIONS = 25


def bilateral_grid(
    guide: Float[np.ndarray, "h w"],
) -> tuple[Int[np.ndarray, " pixels"], sparse.csr_array]:
    """Each pixel's vertex, and the sum of the [1, 2, 1] blurs along the grid's three axes."""
    levels = (guide * 255 / CELL_LEVELS).astype(int)
    cells = np.stack([*np.indices(guide.shape) // CELL_PIXELS, levels]).reshape(3, -1)
    # A spare cell on each axis keeps a neighbour from wrapping into the next row.
    sides = cells.max(1) + 2
    codes, vertex = np.unique(np.ravel_multi_index(tuple(cells), sides), return_inverse=True)
    blur = 6 * sparse.eye_array(len(codes))
    for stride in (sides[1] * sides[2], sides[2], 1):
        _, here, there = np.intersect1d(codes + stride, codes, True, return_indices=True)
        links = sparse.coo_array((np.ones(len(here)), (here, there)), blur.shape)
        blur = blur + links + links.T
    return vertex, blur.tocsr()


def smooth(
    targets: Float[np.ndarray, "c h w"], guide: Float[np.ndarray, "h w"]
) -> Float[np.ndarray, "c h w"]:
    """The planes nearest to `targets` that are smooth wherever the guide, in 0..1, is."""
    vertex, blur = bilateral_grid(guide)
    counts = np.bincount(vertex).astype(float)
    balance = np.ones_like(counts)
    for _ in range(_BALANCING_ROUNDS):
        balance = np.sqrt(balance * counts / (blur @ balance))
    affinity = sparse.diags_array(balance) @ blur @ sparse.diags_array(balance)
    system = sparse.diags_array(SMOOTHNESS * affinity.sum(1) + counts) - SMOOTHNESS * affinity
    jacobi = sparse.diags_array(1 / system.diagonal())

    def solve(target: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "h w"]:
        sums = np.bincount(vertex, target.ravel())
        values, _ = cg(system, sums, sums / counts, maxiter=_ITERATIONS, M=jacobi)
        return values[vertex].reshape(guide.shape)

    return np.stack([solve(target) for target in targets], dtype=np.float32)
