#include "generated/decoder4096.h"
#include "generated/seq2seq512.h"
#include "generated/toy.h"

unsigned char toy_state[TOY_STATE_BYTES];
