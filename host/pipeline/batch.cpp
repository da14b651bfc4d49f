// Continuous batching: a lane takes the next prompt as soon as its last one is answered.
#include <algorithm>
#include <deque>
#include <exception>

#include "host/pipeline/status.h"
#include "host/pipeline/text_pipeline.h"

namespace tenon::host {

class TextPipeline::Batch {
 public:
  Batch(const TextPipeline& pipeline, int size)
      : pipeline_(pipeline),
        drafter_(pipeline.drafter(std::nullopt)),
        engine_(pipeline.model_.decoder, *pipeline.model_.instance, size + (drafter_ ? drafter_->most : 0)),
        sequences_(size) {
    require_ok(engine_.decoder.rewind(engine_.instance, 0));
  }

  [[nodiscard]] bool has_room() const { return running() < sequences_.size(); }
  [[nodiscard]] std::size_t running() const {
    return std::ranges::count(sequences_, TENON_RUNNING, &tenon_sequence::phase);
  }

  void add(const Prompt& prompt) {
    if (prompt.ids.empty()) {
      answers_.emplace_back(Answer{});
      return;
    }
    const std::size_t index =
        std::ranges::find(sequences_, TENON_IDLE, &tenon_sequence::phase) - sequences_.begin();
    if (index == seats_.size()) seats_.emplace_back(pipeline_, sequences_[index]);
    Seat& seat = seats_[index];
    pipeline_.encode(seat.instance, prompt);
    seat.lane.start(engine_, prompt, pipeline_.settings, drafter_);
    seat.answer = &answers_.emplace_back();
  }

  void step() {
    require_ok(tenon_advance(&engine_, sequences_.data(), static_cast<std::int32_t>(sequences_.size())));
    for (std::size_t index = 0; index < seats_.size(); ++index) {
      if (sequences_[index].phase == TENON_IDLE) continue;
      seats_[index].lane.collect({});
      if (sequences_[index].phase != TENON_RUNNING) *seats_[index].answer = seats_[index].lane.finish({});
    }
  }

  void cut_short() {
    for (std::size_t index = 0; index < seats_.size(); ++index) {
      if (sequences_[index].phase == TENON_RUNNING) *seats_[index].answer = seats_[index].lane.finish({});
    }
  }

  /// Hands over the finished answers that no unfinished one comes before.
  void hand_over(const std::function<void(Answer)>& done) {
    for (; !answers_.empty(); answers_.pop_front()) {
      std::optional<Answer>& first = answers_.front();
      if (!first) return;
      done(*std::move(first));
    }
  }

 private:
  /// A lane on a state of its own. Small pages make a long context cost only what is fed.
  struct Seat {
    Seat(const TextPipeline& pipeline, tenon_sequence& sequence)
        : state(pipeline.model_.decoder.state_bytes, Pages::small),
          instance(*pipeline.model_.instance),
          lane(sequence, pipeline.tokenizer_) {
      sequence.state = instance.state = state.data();
      require_ok(pipeline.model_.decoder.fork(&instance, pipeline.model_.instance->state, 0));
    }

    Mapping state;
    tenon_instance instance;
    Lane lane;
    std::optional<Answer>* answer = nullptr;
  };

  const TextPipeline& pipeline_;
  std::optional<tenon_drafter> drafter_;
  Engine engine_;
  std::vector<tenon_sequence> sequences_;
  std::deque<Seat> seats_;                     // One for each of the first sequences.
  std::deque<std::optional<Answer>> answers_;  // In the prompts' order.
};

void TextPipeline::generate_all(const std::function<std::optional<Prompt>()>& next,
                                const std::function<void(Answer)>& done, int batch,
                                const std::function<bool()>& wants_to_stop) {
  check_settings();
  const Listener listener{.wants_to_stop = wants_to_stop};
  // Beams are a batch already, a draft model has one state, and a lean decoder cannot make more.
  if (batch <= 1 || settings.num_beams > 1 || draft || model_.decoder.fork == nullptr) {
    for (std::optional<Prompt> prompt; !listener.stops() && (prompt = next());) {
      done(prompt->ids.empty() ? Answer{} : generate(*prompt, listener));
    }
    return;
  }

  adopt({});
  Batch lanes(*this, batch);
  std::exception_ptr refusal;
  for (bool more = true; (more || lanes.running() > 0) && !listener.stops(); lanes.hand_over(done)) {
    if (!more || !lanes.has_room()) {
      lanes.step();
      continue;
    }
    try {
      const std::optional<Prompt> prompt = next();
      more = prompt.has_value();
      if (prompt) lanes.add(*prompt);
    } catch (const Error&) {
      refusal = std::current_exception();
      more = false;
    }
  }
  lanes.cut_short();
  lanes.hand_over(done);
  if (refusal) std::rethrow_exception(refusal);
}

}  // namespace tenon::host
