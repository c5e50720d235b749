"""Random faults must be named, and healthy chains left alone. The `long` trials draw other seeds than the sample."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from tests.host.loopback_testing.chains import WIRINGS, faulty, healthy, validate

CAUSES = ["open-cable", "clipping", "noisy", "low-bandwidth", "ac-coupled", "dropped-samples", "dma-stall"]
FULL = 1_000_000  # the first seed of the full trials


def sample_and_full(sample, full):
    return pytest.mark.parametrize(
        "seeds", [range(sample), pytest.param(range(FULL, FULL + full), marks=pytest.mark.long)], ids=["sample", "full"]
    )


def first_cause(validation):
    return validation.findings[0].cause if validation.findings else None


@sample_and_full(12, 200)
def test_no_false_alarm_up_to_the_limits(seeds):
    findings = {seed: validate(healthy(np.random.default_rng(seed)), seed).findings for seed in seeds}
    assert {seed: found for seed, found in findings.items() if found} == {}


@sample_and_full(2, 30)
@pytest.mark.parametrize("cause", CAUSES)
def test_a_fault_is_named_first(cause, seeds):
    chains = {seed: faulty(cause, np.random.default_rng([seed, CAUSES.index(cause)])) for seed in seeds}
    assert {seed: first_cause(validate(chain, seed)) for seed, chain in chains.items()} == dict.fromkeys(seeds, cause)


@pytest.mark.parametrize(("first_seed", "stride"), [(0, 7), pytest.param(2 * FULL, 1, marks=pytest.mark.long)])
def test_every_bit_of_either_converter(first_seed, stride):
    for seed, ((cause, wiring), side) in enumerate(list(product(WIRINGS, ("dac", "adc")))[::stride], first_seed):
        [finding] = validate(replace(healthy(np.random.default_rng(seed)), **{side: wiring}), seed).findings
        bits = f"bit {wiring.stuck[0]} " if wiring.stuck else "bits {} and {} ".format(*wiring.swapped)
        assert finding.cause == cause, seed
        assert side.upper() in finding.evidence, seed
        assert bits in finding.evidence, seed
