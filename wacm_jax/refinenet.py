"""The score network: NCSN's four-stage RefineNet, exactly as WACM uses it."""

from collections.abc import Sequence

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from retint.compute.pooling import block_mean
from wacm_jax import haar
from wacm_jax.layers import Level, Maps, Norm, average_pool, conv, elu, resize_aligned


class Residual(nn.Module):
    levels: int
    features: int
    dilation: int = 1
    opens_stage: bool = False
    """Its shortcut is a convolution. Without dilation it also halves the size."""

    @nn.compact
    def __call__(self, x: Maps, level: Level) -> Float[Array, "n y x features"]:
        h = elu(Norm(self.levels, name="norm1")(x, level))
        h = conv(h, x.shape[-1], "conv1", dilation=self.dilation)
        h = elu(Norm(self.levels, name="norm2")(h, level))
        h = conv(h, self.features, "conv2", dilation=self.dilation)
        if not self.opens_stage:
            return x + h
        if self.dilation > 1:
            return conv(x, self.features, "shortcut", dilation=self.dilation) + h
        # A 1×1 convolution commutes with pooling, and costs a quarter after it.
        return conv(block_mean(x, 2), self.features, "shortcut", size=1) + block_mean(h, 2)


class ConvUnits(nn.Module):
    """RefineNet's residual convolution units."""

    levels: int
    count: int

    @nn.compact
    def __call__(self, x: Maps, level: Level) -> Maps:
        for unit in range(1, self.count + 1):
            h = x
            for stage in (1, 2):
                h = elu(Norm(self.levels, name=f"norm{unit}_{stage}")(h, level))
                h = conv(h, x.shape[-1], f"conv{unit}_{stage}", bias=False)
            x = x + h
        return x


class Refine(nn.Module):
    """Adapt each input, fuse them at the first one's size, then chained residual pooling."""

    levels: int
    features: int
    output_units: int = 1

    @nn.compact
    def __call__(self, inputs: Sequence[Array], level: Level) -> Float[Array, "n h w features"]:
        inputs = [
            ConvUnits(self.levels, 2, name=f"adapt{i}")(x, level) for i, x in enumerate(inputs)
        ]
        if len(inputs) > 1:
            for i, x in enumerate(inputs):
                x = Norm(self.levels, name=f"fuse_norm{i}")(x, level)
                inputs[i] = conv(x, self.features, f"fuse_conv{i}")
            inputs[0] += resize_aligned(inputs[1], *inputs[0].shape[1:3])
        h = pooled = elu(inputs[0])
        for i in range(2):
            pooled = average_pool(Norm(self.levels, name=f"pool_norm{i}")(pooled, level))
            pooled = conv(pooled, self.features, f"pool_conv{i}", bias=False)
            h = h + pooled
        return ConvUnits(self.levels, self.output_units, name="output")(h, level)


class RefineNet(nn.Module):
    """From a noisy Haar tensor and its noise level's index to the score."""

    width: int
    levels: int = 10
    dtype: str = "float32"
    remat: bool = False

    @nn.compact
    def __call__(self, x: Maps, level: Level) -> Maps:
        residual, refine = (
            (nn.remat(Residual), nn.remat(Refine)) if self.remat else (Residual, Refine)
        )
        narrow, wide = self.width, 2 * self.width
        h = conv((2 * x - 1).astype(self.dtype), narrow, "stem")
        skips = []
        for stage, (features, dilation) in enumerate(
            [(narrow, 1), (wide, 1), (wide, 2), (wide, 4)], start=1
        ):
            h = residual(self.levels, features, dilation, stage > 1, name=f"res{stage}_0")(h, level)
            h = residual(self.levels, features, dilation, name=f"res{stage}_1")(h, level)
            skips.append(h)
        h = refine(self.levels, wide, name="refine1")([skips[3]], level)
        h = refine(self.levels, wide, name="refine2")([skips[2], h], level)
        h = refine(self.levels, narrow, name="refine3")([skips[1], h], level)
        h = refine(self.levels, narrow, 3, name="refine4")([skips[0], h], level)
        h = elu(Norm(self.levels, name="head_norm")(h, level))
        return conv(h, x.shape[-1], "head").astype(jnp.float32)


class DividedNet(nn.Module):
    """WACM-divide (Table V). The loss is a sum over channels, so each network learns alone."""

    low: RefineNet
    high: RefineNet

    def __call__(self, x: Maps, level: Level) -> Maps:
        bands = jnp.split(haar.by_colour(x), [1], axis=-1)
        scores = [
            network(part.reshape(*x.shape[:-1], -1), level).reshape(part.shape)
            for network, part in zip((self.low, self.high), bands, strict=True)
        ]
        return jnp.concatenate(scores, -1).reshape(x.shape)
