"""Carry out a plan. Photos go through side by side, so decoding and writing overlap the network."""

import enum
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

import jax
import pyvips

from retint import record
from retint.atomic import discard_drafts
from retint.batch.plan import Job, Plan
from retint.batch.toning import is_in_colour
from retint.colorizer import Colorizer, Options
from retint.compute.devices import Station, open_stations
from retint.errors import RetintError, first_line
from retint.files.decoding import reading
from retint.files.encoding import check_fits, write_image
from retint.files.names import identity, shown
from retint.photo import Photo, read_photo

_MOST_CODEC_THREADS = 6  # each holds a photo in memory


class Status(enum.Enum):
    WRITTEN = "colourised"
    DONE_BEFORE = "already done"
    IN_COLOUR = "already in colour"
    FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    status: Status
    problem: str = ""


class _SettingsError(RetintError):
    """The model refused. It would do so for every photo, so the batch ends."""


class Batch:
    """`count` is the number of alternatives that the plan was made for, or None for the best."""

    def __init__(
        self,
        plan: Plan,
        load: Callable[[], Colorizer],
        count: int | None,
        options: Options,
        overwrite: bool = False,
        recolor: bool = False,
    ) -> None:
        self.plan, self.count, self.options = plan, count, options
        self.overwrite, self.recolor = overwrite, recolor
        if (options.hints or options.scribbles is not None) and len(plan.jobs) > 1:
            raise RetintError(
                f"hints and scribbles are for a single photo, and the input has {len(plan.jobs)}"
            )
        self.stations = open_stations(load, max(1, len(plan.jobs)))
        colorizer = self.stations[0].worker
        colorizer.check(count, options)
        self.settings = record.settings_record(record.model_digest(colorizer), options)

    def outcomes(self) -> Iterator[Outcome]:
        """One for each input that could not be opened, then one for each photo as it ends."""
        yield from (Outcome(Status.FAILED, problem) for problem in self.plan.problems)
        discard_drafts(self.plan.targets)
        threads = len(self.stations) + min(max(2, (os.cpu_count() or 1) // 2), _MOST_CODEC_THREADS)
        pool = ThreadPoolExecutor(threads)
        try:
            started = [pool.submit(self._attempt, *job) for job in enumerate(self.plan.jobs)]
            yield from (future.result() for future in as_completed(started))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, number: int, job: Job) -> Outcome:
        station = self.stations[number % len(self.stations)]
        try:
            with jax.default_device(station.device):
                return Outcome(self._colorize(job, station))
        except _SettingsError:
            raise
        except (RetintError, OSError, MemoryError, pyvips.Error) as error:
            reason = "out of memory" if isinstance(error, MemoryError) else first_line(error)
            named = shown(job.source) in reason
            return Outcome(Status.FAILED, reason if named else f"{shown(job.source)}: {reason}")

    def _colorize(self, job: Job, station: Station[Colorizer]) -> Status:
        with reading(job.source):
            records = {
                target: record.result_record(
                    self.settings, job.source, job.page, self.count and index + 1
                )
                for index, target in enumerate(job.targets)
            }
        wanted = [t for t in job.targets if self.overwrite or record.read_record(t) != records[t]]
        if not wanted:
            return Status.DONE_BEFORE
        photo = read_photo(job.source, job.page, self.options.mix)
        if job.from_folder and not self.recolor and _has_colour(photo):
            return Status.IN_COLOUR
        for target in wanted:
            self._check_free(target)
            if not self.options.raw:
                check_fits(target, photo.shape)
        if self.options.boost:
            photo = photo.boosted()
        try:
            with station.turn:
                colours = station.worker.choose_colours(
                    photo.overview, photo.shape, self.count, self.options
                )
        except RetintError as error:
            raise _SettingsError(error) from error
        results = photo.results(colours, self.options)
        for target, (image, metadata) in zip(job.targets, results, strict=True):
            if target in wanted:
                labelled = record.with_record(metadata, records[target], job.source)
                write_image(target, image, labelled, replace=self.overwrite)
        return Status.WRITTEN

    def _check_free(self, target: Path) -> None:
        if not os.path.lexists(target):
            return
        if target.exists() and identity(target) in self.plan.protected:
            raise RetintError(f"{shown(target)} is an input, so it is kept: give another -o")
        if not self.overwrite:
            raise RetintError(
                f"{shown(target)} exists and was not made from this input with these settings: "
                "give --overwrite to replace it"
            )


def _has_colour(photo: Photo) -> bool:
    # A result from an earlier run counts as colour, however pale it came out.
    return record.recorded(photo.metadata) is not None or is_in_colour(photo.glimpse)
