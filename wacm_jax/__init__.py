"""WACM: a score model on Haar tensors, sampled under consistency projections."""

from wacm_jax.score import load_score

__all__ = ["load_score"]
