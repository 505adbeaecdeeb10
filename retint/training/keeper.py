"""What the first host keeps of a run: checkpoints, the model folder and validation."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import jax
import numpy as np
from jaxtyping import PyTree

from retint.arrays import rounded_grey
from retint.colorizer import Colorizer, Options
from retint.errors import RetintError
from retint.evaluation.scoring import evaluate
from retint.methods import Config, Trainer
from retint.model_folder import Model, save_model
from retint.training.checkpoints import Progress
from retint.training.data import Dataset, Picture
from retint.training.logs import Logs, say
from retint.training.step import state_shapes
from retint.training.stopping import Stop
from retint.training.workdir import MODEL, claim

_PHOTOS_SHOWN = 8
_FIGURES = ("psnr", "gain", "ssim", "colourfulness", "palette", "grey_error")


class _AbandonedError(Exception):
    """A signal came during validation. The next start makes up for it."""


def diverged(what: str, saved: int) -> RetintError:
    kept = f"the checkpoint and model of step {saved} are kept" if saved else "nothing was saved"
    return RetintError(f"{what}, so training stopped; {kept}. Try a lower optimiser.learning_rate")


class Keeper:
    """Claims the work folder and reads its newest checkpoint. `stack` closes what it opens."""

    def __init__(
        self, folder: Path, config: Config, trainer: Trainer, dataset: Dataset, stack: ExitStack
    ) -> None:
        self.folder, self.config, self.trainer, self.dataset = folder, config, trainer, dataset
        self.checkpoints = stack.enter_context(claim(folder, config, dataset.source))
        self.restored, self.progress = None, Progress()
        if steps := self.checkpoints.steps():
            self.restored, self.progress = self.checkpoints.restore(
                steps[-1], state_shapes(trainer)
            )
        self.saved = self.progress.step
        logs = Logs(folder, self.saved, config["train"]["steps"])
        self.logs = stack.enter_context(closing(logs))

    def save(self, state: PyTree, progress: Progress, stop: Stop) -> None:
        state = jax.device_get(state)
        # A step's loss is taken before its update, so it can be finite when the weights are not.
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state)):
            raise diverged(f"the weights are not finite after step {progress.step}", self.saved)
        self.logs.flush()
        self.checkpoints.save(state, progress)
        self.saved = progress.step
        self.publish(state, progress, stop)

    def publish(self, state: PyTree, progress: Progress, stop: Stop) -> None:
        """All that follows a checkpoint. A resumed run repeats it, in case it was cut short."""
        settings, step = self.config["train"], progress.step
        training = {
            "steps": step,
            "photos": len(self.dataset.training),
            "device": ", ".join(progress.devices),
            "seconds": round(progress.seconds, 1),
        }
        model = Model(self.config, jax.device_get(self.trainer.weights(state)), training)
        largest = max(float(np.abs(leaf).max()) for leaf in jax.tree.leaves(model.weights))
        fits = largest <= float(np.finfo(settings["export_dtype"]).max)
        save_model(self.folder / MODEL, model, settings["export_dtype"] if fits else "float32")
        self.checkpoints.prune()
        is_due = step % settings["checkpoint_every"] == 0 or step == settings["steps"]
        if settings["validate"] and is_due and step not in self.logs.validated:
            with suppress(_AbandonedError):
                self._validate(model, step, stop)

    def _validate(self, model: Model, step: int, stop: Stop) -> None:
        def until_stopped(photos: list[Picture]) -> Iterator[Picture]:
            for photo in photos:
                if stop.signal:
                    raise _AbandonedError
                yield photo

        if not (photos := self.dataset.validation_pictures()):
            return
        colorizer, options, shown = Colorizer(model), Options(), photos[:_PHOTOS_SHOWN]
        try:
            report = evaluate(colorizer, until_stopped(photos), None, options)
            results = [
                colorizer.colorize(rounded_grey(p, options.mix)) for p in until_stopped(shown)
            ]
        except RetintError as error:
            # A young model's sampler can overflow while its training is sound.
            say(f"no validation at step {step}: {error}")
            return
        figures = {name: report.model[name] for name in _FIGURES}
        self.logs.validation(step, figures, np.vstack([np.hstack(results), np.hstack(shown)]))
