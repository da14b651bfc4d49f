/* The story from a generated model. */
#include "../../runtime/tenon.h"
#include "story.h"

extern const tenon_instance instance;
tenon_status model_init(const tenon_instance*);
tenon_status model_step(const tenon_instance*, const int32_t* ids, int32_t count, int32_t wanted,
                        float* logits);
tenon_status model_greedy(const float* logits, int32_t* token);

int story_start(void) { return model_init(&instance); }

int story_next(int32_t* token, int position) {
  (void)position;
  static float logits[512];
  const tenon_status status = model_step(&instance, token, 1, 1, logits);
  return (int)(status != TENON_OK ? status : model_greedy(logits, token));
}
