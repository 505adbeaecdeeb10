"""WACM's network in plain float32 PyTorch, on the tensors of the authors' checkpoints."""

from collections.abc import Mapping

from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

Maps = Float[Tensor, "n c h w"]


class TorchScore:
    """One call of the network. `tensors` has the names that `wacm_jax.convert` gives."""

    def __init__(self, tensors: Mapping[str, Tensor], level: Int[Tensor, " n"]) -> None:
        self.tensors, self.level = tensors, level

    def conv(self, x: Maps, name: str, dilation: int = 1) -> Maps:
        kernel, bias = self.tensors[f"{name}.kernel"], self.tensors.get(f"{name}.bias")
        return functional.conv2d(x, kernel, bias, 1, kernel.shape[-1] // 2 * dilation, dilation)

    def norm(self, x: Maps, name: str) -> Maps:
        gamma, alpha, beta = self.tensors[f"{name}.table"][self.level][..., None, None].chunk(3, 1)
        mean = x.mean((2, 3), keepdim=True)
        contrast = (mean - mean.mean(1, keepdim=True)) / (mean.var(1, keepdim=True) + 1e-5).sqrt()
        return gamma * (functional.instance_norm(x) + alpha * contrast) + beta

    def stage(self, x: Maps, block: str, suffix: str, dilation: int = 1) -> Maps:
        h = functional.elu(self.norm(x, f"{block}.norm{suffix}"))
        return self.conv(h, f"{block}.conv{suffix}", dilation)

    def residual(self, x: Maps, name: str, dilation: int) -> Maps:
        h = self.stage(self.stage(x, name, "1", dilation), name, "2", dilation)
        if f"{name}.shortcut.kernel" not in self.tensors:
            return x + h
        h = h + self.conv(x, f"{name}.shortcut", dilation)
        return h if dilation > 1 else functional.avg_pool2d(h, 2)

    def units(self, x: Maps, name: str, count: int) -> Maps:
        for unit in range(1, count + 1):
            x = x + self.stage(self.stage(x, name, f"{unit}_1"), name, f"{unit}_2")
        return x

    def refine(self, inputs: list[Maps], name: str, output_units: int) -> Maps:
        inputs = [self.units(x, f"{name}.adapt{i}", 2) for i, x in enumerate(inputs)]
        if len(inputs) > 1:
            skip, deep = (
                self.conv(self.norm(x, f"{name}.fuse_norm{i}"), f"{name}.fuse_conv{i}")
                for i, x in enumerate(inputs)
            )
            deep = functional.interpolate(deep, skip.shape[2:], mode="bilinear", align_corners=True)
            inputs = [skip + deep]
        h = pooled = functional.elu(inputs[0])
        for i in range(2):
            pooled = functional.avg_pool2d(self.norm(pooled, f"{name}.pool_norm{i}"), 5, 1, 2)
            pooled = self.conv(pooled, f"{name}.pool_conv{i}")
            h = h + pooled
        return self.units(h, f"{name}.output", output_units)

    def __call__(self, x: Maps) -> Maps:
        h, skips = self.conv(2 * x - 1, "stem"), []
        for stage, dilation in enumerate((1, 1, 2, 4), start=1):
            for block in range(2):
                h = self.residual(h, f"res{stage}_{block}", dilation)
            skips.append(h)
        h = self.refine([skips.pop()], "refine1", 1)
        for stage, output_units in ((2, 1), (3, 1), (4, 3)):
            h = self.refine([skips.pop(), h], f"refine{stage}", output_units)
        return self.conv(functional.elu(self.norm(h, "head_norm")), "head")
