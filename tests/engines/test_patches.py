"""The encoder that skips repeated patches, against torch's convolutions in float64."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from rlexp.engines.torch import patches
from rlexp.engines.torch.encoders import Encoder
from rlexp.engines.torch.images import Images


def scenes(count, shape, specks, dtype):
    """A plain background, with so many random pixels."""
    generator = np.random.default_rng(specks)
    images = np.full((count, *shape), 80, dtype)
    images.flat[generator.integers(images.size, size=specks)] = generator.random(specks) * 255
    return Images(torch.from_numpy(images), 255.0)


@settings(max_examples=30)
@given(
    st.integers(1, 5),
    st.tuples(st.integers(1, 5), st.integers(36, 60), st.integers(36, 60)),
    st.sampled_from([0, 1, 3, 10, 30, 100, 10_000]),
    st.sampled_from([np.uint8, np.float32]),
)
def test_features_and_gradients_are_those_of_plain_convolutions(count, shape, specks, dtype):
    torch.manual_seed(count)
    encoder, images = Encoder("nature", shape), scenes(count, shape, specks, dtype)
    reference, slopes = nn.Sequential(*copy.deepcopy(encoder)).double(), torch.randn(count, 512)
    ours, theirs = encoder(images), reference(images.raw.double() / 255)
    found, expected = (
        [features, *torch.autograd.grad(features, list(module.parameters()), slopes)]
        for features, module in ((ours, encoder), (theirs, reference))
    )
    torch.testing.assert_close(found, expected, check_dtype=False, atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize(("specks", "layers"), [(1, 3), (10, 2), (150, 1), (10_000, 0)])
def test_layers_with_few_repeats_are_left_to_torch(specks, layers):
    convolutions = list(Encoder("nature", (1, 84, 84)))[:6:2]
    images = scenes(1, (1, 84, 84), specks, np.uint8)
    assert patches.convolve_distinct(convolutions, images)[1] == layers


@pytest.mark.parametrize("width", [40, 41])
def test_patches_are_told_apart_even_if_every_hash_collides(width, monkeypatch):
    geometry = patches._geometry
    monkeypatch.setattr(
        patches, "_geometry", lambda *key: (*geometry(*key)[:2], 0 * geometry(*key)[2])
    )
    grid = scenes(3, (2, 40, width), 40, np.uint8).raw
    expected = grid.unfold(2, 8, 4).unfold(3, 8, 4).permute(0, 2, 3, 1, 4, 5).flatten(3).numpy()
    distinct, numbers = patches._distinct_patches(grid.numpy(), 8, 4)
    assert (distinct[numbers] == expected).all()
    assert len(distinct) == len(np.unique(expected.reshape(-1, 128), axis=0))
