"""Capsules and routing by agreement (Sabour, Frosst and Hinton 2017).

Axes: n pictures, p positions, t types of primary capsule, j output capsules, and k and d for
the components of a primary and an output capsule.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from capsnet_jax.layers import batch_norm, kernel_init, resize

COMPONENTS = 16
_KERNEL = 5
_GRID_SHARE = 15 / 24
_VOTE_LENGTH = 3.0  # at the start, for a capsule of length 1; shorter votes leave routing uniform


def squash(s: Float[Array, "*size d"]) -> Float[Array, "*size d"]:
    """Sabour's Eq. 1, in a form whose value and gradient are finite at zero."""
    squared = jnp.sum(s * s, axis=-1, keepdims=True)
    return s * jnp.sqrt(squared + 1e-12) / (1 + squared)


def route(
    u: Float[Array, "n p t k"],
    weights: Float[Array, "t j d k"],
    iterations: int,
    scale: float = 1.0,
) -> tuple[Float[Array, "n p t j"], Float[Array, "n j d"]]:
    """Sabour's Procedure 1 for each picture: the couplings c and the outputs v = squash(scale·s).

    Positions share their weights, so both sums can be taken without ever forming the votes W·u.
    """
    # Of size 1 until the first update, or XLA spends seconds folding a softmax of zeros.
    logits = jnp.zeros((1, 1, 1, weights.shape[1]))
    for _ in range(iterations):
        couplings = jnp.broadcast_to(jax.nn.softmax(logits), (*u.shape[:3], weights.shape[1]))
        gathered = jnp.einsum("nptj,nptk->ntjk", couplings, u)
        outputs = squash(scale * jnp.einsum("tjdk,ntjk->njd", weights, gathered))
        logits += jnp.einsum("nptk,ntjk->nptj", u, jnp.einsum("tjdk,njd->ntjk", weights, outputs))
    return couplings, outputs


def spread(
    couplings: Float[Array, "n p t j"],
    outputs: Float[Array, "n j d"],
    weights: Float[Array, "t j d k"],
) -> Float[Array, "n p t k"]:
    """Routing in reverse: primary capsule i gets Σⱼ cᵢⱼ W′ⱼ vⱼ."""
    return jnp.einsum("nptj,ntjk->nptk", couplings, jnp.einsum("tjdk,njd->ntjk", weights, outputs))


def transposed_convolutions(
    x: Float[Array, "n h w tk"], kernels: Float[Array, "y x k t t"]
) -> Float[Array, "n h w tk"]:
    """One for each component k, as a block-diagonal kernel: XLA trains a grouped one far slower."""
    diagonal = jnp.eye(kernels.shape[2])[:, None, :]
    dense = kernels.transpose(0, 1, 3, 2, 4)[..., None] * diagonal
    dense = dense.reshape(*kernels.shape[:2], x.shape[3], x.shape[3])
    return jax.lax.conv_transpose(x, dense.astype(x.dtype), (1, 1), "SAME")


class CapsulePath(nn.Module):
    """Primary capsules down, routing, and primary capsules up. Routing is always float32."""

    entities: int
    iterations: int
    training: bool

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"]) -> Float[Array, "n h w c"]:
        n, side, _, channels = x.shape
        grid, types = round(side * _GRID_SHARE), channels // COMPONENTS
        matrices = (types, self.entities, COMPONENTS, COMPONENTS)
        matrix_init = nn.initializers.normal(_VOTE_LENGTH / COMPONENTS**0.5)

        # The paper's 16 convolutions, one for each component, side by side.
        down = nn.Conv(
            channels,
            (_KERNEL, _KERNEL),
            use_bias=False,
            kernel_init=kernel_init,
            dtype=x.dtype,
            name="down",
        )
        maps = batch_norm(down(resize(x, grid)), self.training, "down_norm").astype(jnp.float32)
        primary = squash(maps.reshape(n, grid**2, types, COMPONENTS) / COMPONENTS**0.5)

        # A plain sum of thousands of votes would squash every output to length 1.
        scale = self.entities / (grid**2 * types**0.5)
        couplings, outputs = route(
            primary, self.param("votes", matrix_init, matrices), self.iterations, scale
        )
        self.sow("intermediates", "couplings", couplings)

        returned = spread(couplings, outputs, self.param("returns", matrix_init, matrices))
        kernels = self.param(
            "up",
            nn.initializers.normal(1 / (_KERNEL * types**0.5)),
            (_KERNEL, _KERNEL, COMPONENTS, types, types),
        )
        maps = transposed_convolutions(returned.reshape(maps.shape).astype(x.dtype), kernels)
        # Normalised, the path is as loud as the skip connection that it is joined to.
        return resize(nn.relu(batch_norm(maps, self.training, "up_norm")), side)
