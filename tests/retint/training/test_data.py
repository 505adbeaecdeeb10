import dataclasses
import shutil

import jax
import numpy as np
import pytest
from PIL import Image

from retint.errors import RetintError
from retint.training.data import Dataset, split
from retint.training.step import divided, make_mesh

EPOCH = {"train.batch_size": 43, "data.validation": 0}


def distinct(pictures):
    return {picture.tobytes() for picture in pictures}


def count_reads(dataset):
    reads, read = [], dataset.source.read
    dataset.source = dataclasses.replace(
        dataset.source, read=lambda index: reads.append(index) or read(index)
    )
    return reads


def test_the_split_and_the_order_never_change(toy):
    """Stored runs continue with the same photos only while these hold."""
    training, validation = split(20, 32)
    assert (training[:4].tolist(), validation.tolist()) == ([19, 8, 10, 17], [18, 1])
    dataset = Dataset(toy({"data.cache_gb": 0}))
    reads = count_reads(dataset)
    dataset.batch(0), dataset.batch(1000)
    assert reads == [22, 24, 33, 35, 20, 26, 32, 35]


def test_a_slot_depends_on_nothing_but_seed_step_and_slot(toy):
    in_order = Dataset(toy())
    expected = [in_order.batch(step) for step in range(30)]
    uncached = Dataset(toy({"data.cache_gb": 0}))
    for step in reversed(range(30)):
        parts = [uncached.batch(step, slice(slot, slot + 1)) for slot in range(4)]
        assert np.array_equal(np.vstack([part.pictures for part in parts]), expected[step].pictures)
        assert np.array_equal(sum(part.replaced for part in parts), expected[step].replaced)
    assert not np.array_equal(Dataset(toy({"seed": 1})).batch(0).pictures, expected[0].pictures)


@pytest.mark.parametrize("workers", [0, 3])
def test_workers_bring_the_same_batches_to_the_device(toy, workers):
    dataset = Dataset(toy({"data.workers": workers}))
    with dataset.on_devices(5, 25, divided(make_mesh(jax.devices()[:1]))) as batches:
        for step, batch in zip(range(5, 25), batches, strict=True):
            assert isinstance(batch.pictures, jax.Array)
            assert all(map(np.array_equal, batch, dataset.batch(step)))


def test_an_epoch_has_every_colour_photo_and_counts_the_others(toy):
    dataset = Dataset(toy(EPOCH))
    first, second = dataset.batch(0), dataset.batch(1)
    assert distinct(first.pictures) == distinct(dataset.picture(index) for index in range(40))
    assert first.replaced.tolist() == second.replaced.tolist() == [1, 2]
    assert not np.array_equal(first.pictures, second.pictures)


def test_validation_photos_are_never_trained_on(toy):
    dataset = Dataset(toy())
    trained = distinct(p for step in range(200) for p in dataset.batch(step).pictures)
    held_out = distinct(dataset.validation_pictures())
    assert held_out and not held_out & trained
    assert len(held_out | trained) == 40


def test_a_share_reads_only_its_own_photos(toy):
    reads = []
    for share in (slice(0, 2), slice(2, 4)):
        dataset = Dataset(toy())
        reads.append(count_reads(dataset))
        dataset.batch(0, share)
    assert list(map(len, reads)) == [2, 2]
    assert not set(reads[0]) & set(reads[1])


@pytest.mark.parametrize(("cache_gb", "decoded_again"), [(1, False), (1e-6, True)])
def test_a_set_is_kept_in_memory_only_if_it_fits(toy, cache_gb, decoded_again):
    dataset = Dataset(toy(EPOCH | {"data.cache_gb": cache_gb}))
    dataset.batch(0)
    reads = count_reads(dataset)
    dataset.batch(1)
    assert bool(reads) == decoded_again


def test_a_crop_keeps_the_centre(toy, tmp_path):
    pixels = np.full((20, 40, 3), (0, 0, 255), np.uint8)
    pixels[5:15, 15:25] = (255, 0, 0)
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    dataset = Dataset(toy({"data.path": tmp_path, "data.crop": 0.5}))
    assert (dataset.batch(0).pictures == (255, 0, 0)).all()


def test_a_set_without_colour_is_refused(toy, photos, tmp_path):
    for name in ("40.jpg", "41.jpg", "42.jpg"):
        shutil.copy(photos / name, tmp_path)
    with pytest.raises(RetintError, match="2 are monochrome and 1 cannot be read"):
        Dataset(toy({"data.path": tmp_path})).batch(0)


def test_photos_that_vanish_are_not_replaced(toy, photos, tmp_path):
    dataset = Dataset(toy(EPOCH | {"data.path": shutil.copytree(photos, tmp_path / "copy")}))
    (tmp_path / "copy" / "07.jpg").unlink()
    batches = dataset.on_devices(0, 1, divided(make_mesh(jax.devices()[:1])))
    with pytest.raises(FileNotFoundError) as caught, batches as iterator:
        next(iterator)
    assert str(caught.value).endswith("07.jpg'")
