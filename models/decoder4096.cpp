#include "models/decoder4096.h"

// `tenon --define LAYERS=2 --define POSITIONS=alibi` gives the variants.
#ifndef LAYERS
#define LAYERS 32
#endif
#ifndef POSITIONS
#define POSITIONS rope
#endif

constexpr auto graph = tenon::models::Decoder4096<LAYERS, tenon::models::PositionScheme::POSITIONS>::graph();
