"""Footprints, a real model's tokens, and statuses on emulated Cortex-M boards."""

import json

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
