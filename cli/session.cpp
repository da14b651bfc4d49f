#include "cli/session.h"

#include "cli/arguments.h"
#include "cli/cache.h"
#include "cli/inputs.h"
#include "cli/installation.h"
#include "cli/pack.h"
#include "cli/room.h"
#include "codegen/emit/adapters.h"
#include "codegen/emit/api.h"
#include "codegen/targets.h"
#include "host/pipeline/status.h"

namespace tenon::cli {
namespace {

using codegen::Arrays;

Library build(const codegen::Plan& plan, const ModelFlags& flags) {
  codegen::Target target = codegen::find_target(flags.target);
  if (!target.runs_here) {
    throw Error("this processor does not run the target {}\n  use --target native", target.name);
  }
  const codegen::Api api(plan, "model");
  const std::string header = codegen::emit_header(api);
  const std::string source = codegen::emit_source(api) + codegen::emit_adapters(api);
  const fs::path folder = cache_entry("source", header + source, "");
  if (!fs::exists(folder / "model.cpp")) {
    fs::create_directories(folder);
    codegen::write_file(folder / "model.h", header);
    codegen::write_file(folder / "model.cpp", source);
  }
  target.flags.append_range(kSanitizerFlags);
  // Under sanitizers, a small model takes far longer to optimise than to run.
  constexpr std::size_t kSmallBytes = std::size_t{1} << 20;
  if (kSanitizerFlags.size() > 0 && plan.weights.bytes < kSmallBytes) target.flags.emplace_back("-O0");
  return {folder / "model.cpp", target.flags, "the generated code of " + flags.model};
}

fs::path image_entry(const codegen::Plan& plan, const Model& model) {
  return cache_entry(
      "weights",
      fmt::format("{} {} {}", plan.weights.hash, model.weights->identity(), file_identity("/proc/self/exe")),
      ".weights");
}

codegen::Plan plan_that_fits(const Model& model, const ModelFlags& flags) {
  codegen::Options options = flags.options;
  options.guards = kSanitizerFlags.size() > 0;
  codegen::Plan plan = codegen::compile(model.graph, options, *model.weights);
  std::vector<Room> rooms = rooms_to_run();
  if (const fs::path image = image_entry(plan, model); !fs::exists(image)) {
    rooms.push_back(room_on_disk(image.parent_path()));
  }
  require_room(rooms, plan, model, flags);
  return plan;
}

fs::path packed_image(const codegen::Plan& plan, const Model& model, const ModelFlags& flags) {
  const fs::path image = image_entry(plan, model);
  if (fs::exists(image)) return image;
  pack(plan, *model.weights, image, flags.threads);
  write_label(image, fmt::format("{}, {}", flags.model, codegen::name_of(plan.precision)));
  return image;
}

}  // namespace

Session::Session(const Model& model, const ModelFlags& flags)
    : plan_(plan_that_fits(model, flags)),
      interface_(codegen::interface_of(plan_)),
      library_(build(plan_, flags)),
      instance_(plan_.needs(), packed_image(plan_, model, flags), flags.threads) {
  if (const tenon_status status = init(instance_); status != TENON_OK) {
    throw Error("{}: {}\n  delete that file", packed_image(plan_, model, flags).string(),
                tenon_status_text(status));
  }
  if (interface_.has_step) step_ = library_.function<Step>("any_step");
}

tenon_decoder Session::description() const { return library_.function<tenon_decoder()>("model_decoder")(); }

Arrays Session::start(const Arrays& inputs) {
  const std::vector<std::int64_t> lengths = check_inputs(plan_, inputs);
  if (!interface_.has_whole) {
    host::require_ok(library_.function<Call>("model_reset")(&instance_));
    return {};
  }
  const auto rows_of = [&](codegen::Axis tokens) {
    return tokens.extent == 0 ? 1 : lengths[plan_.axes.place_of(tokens)];
  };
  Arguments arguments(plan_.graph);
  for (const int port : interface_.whole.inputs) {
    arguments.add_input(port, inputs, 0, rows_of(plan_.graph[port].shape.tokens));
  }
  for (const int port : interface_.whole.outputs) {
    arguments.add_output(port, std::max<std::int64_t>(rows_of(plan_.graph[port].shape.tokens), 1));
  }
  std::vector<std::int32_t> given;
  given.reserve(interface_.whole.axes.size());
  for (const codegen::Axis& tokens : interface_.whole.axes) {
    given.push_back(static_cast<std::int32_t>(rows_of(tokens)));
  }
  host::require_ok(library_.function<Whole>("any_whole")(&instance_, arguments.in.data(), given.data(),
                                                         arguments.out.data()));
  Arrays outputs;
  arguments.append_outputs(outputs);
  return outputs;
}

void Session::step(const void* const* inputs, std::int32_t count, std::int32_t wanted,
                   float* const* outputs) {
  const tenon_feed feed{instance_.state, count, wanted};
  step(inputs, {&feed, 1}, outputs);
}

void Session::step(const void* const* inputs, std::span<const tenon_feed> feeds, float* const* outputs) {
  host::require_ok(step_(&instance_, inputs, feeds.data(), static_cast<std::int32_t>(feeds.size()), outputs));
}

void Session::fork_into(void* state) const {
  tenon_instance other = instance_;  // NOLINT(cppcoreguidelines-slicing): it borrows the rest of the memory.
  other.state = state;
  host::require_ok(library_.function<tenon_status(const tenon_instance*, const void*, std::int64_t)>(
      "model_fork")(&other, instance_.state, 0));
}

tenon_status Session::init(const tenon_instance& instance) const {
  return library_.function<Call>("model_init")(&instance);
}

std::vector<std::byte> Session::save() const {
  std::vector<std::byte> saved(
      library_.function<std::size_t(const tenon_instance*)>("model_saved_bytes")(&instance_));
  host::require_ok(library_.function<tenon_status(const tenon_instance*, void*, std::size_t)>("model_save")(
      &instance_, saved.data(), saved.size()));
  return saved;
}

tenon_status Session::restore(std::span<const std::byte> saved) {
  return library_.function<tenon_status(const tenon_instance*, const void*, std::size_t)>("model_restore")(
      &instance_, saved.data(), saved.size());
}

void Session::step(const Arrays& inputs, std::int64_t first, std::int32_t count, Arrays& outputs) {
  Arguments arguments(plan_.graph);
  for (const int port : interface_.step.inputs) arguments.add_input(port, inputs, first, count);
  for (const int port : interface_.step.outputs) arguments.add_output(port, count);
  step(arguments.in.data(), count, count, arguments.out.data());
  arguments.append_outputs(outputs);
}

Arrays Session::evaluate(const Arrays& inputs, int chunk) {
  Arrays outputs = start(inputs);
  if (!interface_.has_step) return outputs;
  const std::int64_t length = inputs.at(plan_.graph[interface_.step.inputs[0]].label).rows;
  const std::int64_t stride = chunk > 0 ? chunk : length;
  for (std::int64_t first = 0; first < length; first += stride) {
    step(inputs, first, static_cast<std::int32_t>(std::min(stride, length - first)), outputs);
  }
  return outputs;
}

}  // namespace tenon::cli
