"""The stated stack against a painted one."""

import pytest

START = """#include "board.h"
#include "model.h"
#define ALIGNED __attribute__((aligned(TENON_ALIGNMENT)))
#define DO(call) if ((call) != TENON_OK) return __LINE__ % 64 + 1
#define REPORT() used = board_stack_used(); board_print_number(used); board_print(" "); board_paint_stack()
static uint8_t state[MODEL_STATE_BYTES] ALIGNED, scratch[MODEL_SCRATCH_BYTES] ALIGNED;
static tenon_instance instance = {model_weights, sizeof model_weights, state, sizeof state,
                                  scratch, sizeof scratch};
static size_t used;
"""

ENCODER = """static float signal[512], scores[5];
int main(void) {
  board_paint_stack();
  DO(model_init(&instance));
  DO(model_run(&instance, signal, 512, scores));
  DO(model_run(&instance, signal, 64, scores));
  REPORT();
  return 0;
}
"""

DECODER = """#include "runtime/decoding/decoding.h"
static uint8_t other[MODEL_STATE_BYTES] ALIGNED, saved[MODEL_STATE_BYTES + 1024];
static uint8_t workspace[TENON_ENGINE_BYTES(MODEL_LOGITS_WIDTH, 2, 8)] ALIGNED;
static int32_t ids[40], tokens[64];
static float logits[2 * MODEL_LOGITS_WIDTH];
static tenon_instance twin;
static tenon_engine engine = {.instance = &instance, .rows = 2, .budget = 8, workspace, sizeof workspace};
static tenon_sequence sequence = {
    tokens, 64, {.repetition_penalty = 1.1f, .temperature = 1, .top_k = 5, .top_p = 0.9f}};
static tenon_drafter drafter;
int main(void) {
  twin = instance;
  twin.state = other;
  board_paint_stack();
  DO(model_init(&instance));
#ifdef MODEL_START_TOKEN
  DO(model_encode(&instance, ids, 40));
#endif
  DO(model_step(&instance, ids, 40, 2, logits));
  DO(model_step(&instance, ids, 3, 1, logits));
  DO(model_step(&instance, ids, 1, 1, logits));
  DO(model_greedy(logits, tokens));
  DO(model_save(&instance, saved, sizeof saved));
  DO(model_restore(&instance, saved, model_saved_bytes(&instance)));
  DO(model_fork(&twin, state, 0));
  DO(model_branch(&twin, state));
  DO(model_step(&twin, ids, 1, 1, logits));
  REPORT();
  engine.decoder = model_decoder();
  drafter = tenon_lookup_drafter();
  sequence.drafter = &drafter;
  DO(tenon_start(&engine, &sequence, ids, 20, 8));
  while (sequence.phase == TENON_RUNNING) DO(tenon_advance(&engine, &sequence, 1));
  REPORT();
  board_print_number(MODEL_DECODING_STACK_BYTES);
  return sequence.status;
}
"""

SEEDED = "--random-weights 1 --chunk 12"
VIBRATION = "examples/from-pytorch/vibration.cpp --weights examples/from-pytorch/vibration.safetensors"


@pytest.mark.parametrize(
    ("core", "model"),
    [
        ("cortex-m4", "toy"),
        ("cortex-m4", "stories260K --precision int8 --context 64 --chunk 4"),
        ("cortex-m55", f"$ROOT/tests/runtime/banded.cpp {SEEDED} --context 64 --precision int4"),
        ("cortex-m7", f"$ROOT/tests/runtime/banded.cpp {SEEDED} --context 32 --slide --int8-cache"),
        ("cortex-m4", f"$ROOT/tests/runtime/translator.cpp {SEEDED} --context 64 --precision bf16"),
        ("cortex-m55", f"{VIBRATION} --precision int8"),
    ],
)
def test_a_painted_stack_stays_within_the_stated_bound(shell, core, model):
    stated = shell.json(f"tenon gen {model} --target {core} --standalone --name model -o out")
    bound = stated["stack_bytes"]
    assert f"#define MODEL_STACK_BYTES {bound}u" in (shell.folder / "out/model.h").read_text()

    shell.write("main.c", START + (ENCODER if "vibration" in model else DECODER))
    painted, *decoding = map(int, shell(f"examples/firmware/emulate {core} out main.c").split())
    print(f"painted {painted} of {bound}; under the decoding library, and its allowance: {decoding}")
    assert 0.75 * bound < painted <= bound
    if decoding:
        assert decoding[0] <= bound + decoding[1]
    code = int(shell("arm-none-eabi-size out/model.o").split()[6])
    assert code <= stated["code_bytes"] < code * 1.05


def test_a_budget_counts_the_stack_and_the_code(shell):
    gen = "tenon gen toy --target cortex-m4 --standalone --chunk 4 -o out"
    stated = shell.json(gen)
    ram = sum(stated[f"{part}_bytes"] for part in ["state", "scratch", "stack"])
    flash = sum(stated[f"{part}_bytes"] for part in ["weights", "text", "code"])
    shell(f"{gen} --ram {ram} --flash {flash}")
    assert "1 bytes more RAM and 1 bytes more flash" in shell(f"{gen} --ram {ram - 1} --flash {flash - 1}", 2)
