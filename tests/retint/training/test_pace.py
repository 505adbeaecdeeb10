from types import SimpleNamespace

import pytest

from retint.training import pace
from retint.training.checkpoints import Progress


@pytest.mark.parametrize(("step_seconds", "fewest", "most"), [(8, 2, 2), (0.05, 30, 42)])
def test_a_signal_waits_for_two_slow_steps_or_seconds_of_fast_ones(
    monkeypatch, step_seconds, fewest, most
):
    """On a made-up clock, where dispatching is nearly free."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pace, "time", clock)
    paced, ahead = pace.Pace(Progress(), 8, 300), []
    for number in range(1, 301):
        clock.now += 1e-4

        def wait(end=number * step_seconds):
            clock.now = max(clock.now, end)

        paced.dispatched(SimpleNamespace(block_until_ready=wait))
        ahead.append(round(number - clock.now / step_seconds))
    assert fewest <= ahead[-1] and max(ahead) <= most
