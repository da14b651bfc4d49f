"""Footprints, a real model's tokens, and statuses on emulated Cortex-M boards."""

import json
import math

import numpy as np
import pytest
from cross import ROOT, TENON, Toolchain, generate, run, tell_own_story

KIB = 1024
STORIES = ROOT.parent / "shared/data/stories260K"
# What transformers decodes greedily from id 1.
OPENING = [403, 407, 261, 378, 432, 383, 286, 261, 376, 298, 315, 421]
needs_stories = pytest.mark.skipif(not STORIES.exists(), reason="../shared/data is absent")
both_cores = pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])


def test_the_toy_takes_at_most_4_kib_of_code_on_m4(tmp_path):
    generate(tmp_path / "toy", "toy", "--target", "cortex-m4")
    story, size = tell_own_story(Toolchain("cortex-m4", tmp_path), tmp_path / "toy")
    on_host = json.loads(run(TENON, "run", "toy", "--ids", "1", "--max-tokens", "20", "--json"))["ids"]
    print(size, story.stack)
    assert story.ids[: len(on_host)] == on_host
    assert 0 < size.code <= 4 * KIB


def test_a_tiny_model_that_keeps_its_loops_has_the_same_image_and_tokens(tmp_path):
    tools = Toolchain("cortex-m55", tmp_path)
    told = []
    targets = ("portable", "cortex-m55")
    for target in targets:
        generate(tmp_path / target, "toy", "--target", target)
        told.append(tell_own_story(tools, tmp_path / target))
    (straight, straight_size), (looped, looped_size) = told
    assert looped.ids == straight.ids
    assert looped_size.code < straight_size.code
    assert len({(tmp_path / target / "model.weights").read_bytes() for target in targets}) == 1


@needs_stories
@both_cores
def test_stories260k_in_int8_fits_a_small_microcontroller(target, tmp_path):
    generate(tmp_path / "int8", STORIES, "--precision", "int8", "--context", "128", "--chunk", "8")
    story, size = tell_own_story(Toolchain(target, tmp_path), tmp_path / "int8")
    print(size, story.stack)
    assert story.ids[: len(OPENING)] == OPENING
    assert size.flash <= 512 * KIB
    assert size.ram + story.stack <= 128 * KIB
    assert 0 < size.code <= 20 * KIB  # Of 24, the rest is for choosing tokens and for text.
    assert story.stack <= 2 * KIB


@needs_stories
@both_cores
def test_stories260k_in_exact_gives_the_hosts_tokens(target, tmp_path):
    generate(tmp_path / "exact", STORIES, "--context", "128", "--chunk", "8")
    story, _ = tell_own_story(Toolchain(target, tmp_path), tmp_path / "exact")
    flags = ("--ids", "1", "--temperature", "0", "--max-tokens", "128", "--json")
    assert story.ids == json.loads(run(TENON, "run", STORIES, *flags))["ids"]


@both_cores
def test_bad_images_and_bad_memory_return_a_status(target, tmp_path):
    toy, other = tmp_path / "toy", tmp_path / "other"
    generate(toy, "toy")
    generate(other, ROOT / "tests/command/prepared.cpp", "--random-weights", "1")
    tools = Toolchain(target, tmp_path)
    objects = [tools.compile(ROOT / "tests/targets/faults.c"), tools.compile_model(toy), *tools.instance(toy)]
    program = tools.link([*objects, tools.embed(other / "model.weights", "other_image")])
    assert dict(line.split(": ", 1) for line in tools.execute(program).decode().splitlines()) == {
        "whole": "ok",
        "flipped bit": "the weight image is cut short or damaged",
        "short image": "the weight image is cut short or damaged",
        "erased flash": "the weights are not a Tenon image",
        "other model": "the weight image was packed for another model or precision",
        "short state": "a piece of memory is smaller than the model needs",
        "short scratch": "a piece of memory is smaller than the model needs",
        "misaligned image": "weights, state or scratch are not aligned to 64 bytes",
        "misaligned state": "weights, state or scratch are not aligned to 64 bytes",
        "misaligned scratch": "weights, state or scratch are not aligned to 64 bytes",
    }


@both_cores
def test_scalar_functions_hold_at_their_edges(target, tmp_path):
    edges = [np.nan, -np.nan, np.inf, -np.inf, 0, 1, -1, 0.5, 2.5, -2.5, 88.7, 88.73, 1e9, -1e9, 3e38, -3e38]
    x = np.array([*edges, *np.linspace(-100, 100, 507), *np.linspace(-3, 3, 500)], np.float32)
    x.tofile(tmp_path / "arguments")
    tools = Toolchain(target, tmp_path)
    objects = [
        tools.compile(ROOT / "tests/targets/maths.cpp"),
        tools.embed(tmp_path / "arguments", "arguments"),
    ]
    results = np.frombuffer(tools.execute(tools.link(objects)), np.float32).reshape(-1, x.size)
    with np.errstate(all="ignore"):
        wide = x.astype(np.float64)
        expected = [  # With the relative and the absolute error that is allowed.
            (np.exp(wide), 1e-6, 2e-38),
            (np.nan_to_num(np.exp(-abs(wide))), 1e-4, 2e-38),
            (np.log(wide), 1e-6, 0),
            (np.tanh(wide), 1e-6, 0),
            (np.vectorize(math.erf)(wide), 0, 1e-6),
            (np.floor(wide), 0, 0),
            (wide < 1, 0, 0),
            (wide <= 1, 0, 0),
        ]
        for result, (values, relative, absolute) in zip(results, expected, strict=True):
            np.testing.assert_allclose(result, values.astype(np.float32), relative, absolute)
