#include "codegen/explain/html.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

namespace tenon::codegen {
namespace {

// More cells than this make a page that browsers are slow to draw.
constexpr std::int64_t kMaxHeatCells = 100'000;

constexpr std::string_view kStyle = R"(
body { font: 14px/1.45 system-ui, sans-serif; color: #1f2933; background: #fff; margin: 24px auto; max-width: 1240px; padding: 0 20px }
h1 { margin: 0 } h2 { margin: 20px 0 2px; font-size: 17px } h3 { margin: 12px 0 2px; font-size: 14px }
p { margin: 2px 0 8px; color: #52606d } main { display: flex; flex-wrap: wrap; gap: 0 32px } section { flex: 1 1 560px; min-width: 0 }
dl { display: flex; flex-wrap: wrap; gap: 8px 36px; margin: 12px 0 0 } dt { color: #52606d } dd { margin: 0; font-size: 19px; font-weight: 600 }
svg { max-width: 100%; height: auto; font-size: 12px; fill: #1f2933 } .faint { fill: #616e7c } .small { font-size: 10px } .bold { font-weight: 600 }
.rows { fill: #e8eef5 } .product { fill: #cfe3fb } .attention { fill: #fde2c4 } .tap { fill: #e3f1df }
.edge { fill: none; stroke: #7b8794; stroke-width: 1.2 } .loop { fill: none; stroke: #1f2933; stroke-width: 1.5 } .cell { fill: #0b4f9e }
.block { stroke: #52606d; stroke-width: .6 } .arc { fill: none; stroke-width: 18 }
)";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool special = std::string_view("<>&\"'").contains(letter);
    result += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

/// An inline picture. All text that enters it is escaped.
class Svg {
 public:
  void rect(double x, double y, double width, double height, std::string_view attributes,
            std::string_view tip = "") {
    body_ += fmt::format(R"(<rect x="{:.5g}" y="{:.5g}" width="{:.4g}" height="{:.4g}" {})", x, y, width,
                         height, attributes);
    body_ += tip.empty() ? "/>" : fmt::format("><title>{}</title></rect>", escaped(tip));
  }
  void text(double x, double y, std::string_view words, std::string_view attributes = "") {
    body_ += fmt::format(R"(<text x="{:.5g}" y="{:.5g}" {}>{}</text>)", x, y, attributes, escaped(words));
  }
  void path(std::string_view outline, std::string_view attributes) {
    body_ += fmt::format(R"(<path d="{}" {}/>)", outline, attributes);
  }

  [[nodiscard]] std::string finish(double width, double height, std::string_view label) const {
    return fmt::format(
        R"(<svg role="img" aria-label="{2}" width="{0:.5g}" height="{1:.5g}" viewBox="0 0 {0:.5g} {1:.5g}">{3}</svg>)"
        "\n",
        width, height, escaped(label), body_);
  }

 private:
  std::string body_;
};

/// Draws a step's box from `top` down, and returns its height.
double draw_step(Svg& svg, const StepReport& step, std::ptrdiff_t number, double left, double right,
                 double top) {
  constexpr double kLine = 16;
  std::vector<const ValueReport*> shown;
  for (const ValueReport& value : step.values) {
    if (value.place.area != Area::kStack || value.place.bytes > sizeof(float) || step.values.size() == 1) {
      shown.push_back(&value);
    }
  }
  const double height = (kLine * static_cast<double>(shown.size() + step.notes.size())) + 8;
  svg.rect(left, top, right - left, height, fmt::format(R"(class="{}" rx="5")", step.kind));
  double y = top + kLine;
  svg.text(left + 8, y, fmt::format("{}. {}", number, step.kind), R"(class="faint small")");
  for (const ValueReport* value : shown) {
    svg.text(left + 82, y, value->name, R"(class="bold")");
    svg.text(right - 100, y, value->shape, R"(text-anchor="end")");
    svg.text(right - 90, y, value->home, R"(class="faint small")");
    y += kLine;
  }
  for (const std::string& note : step.notes) {
    svg.text(left + 82, std::exchange(y, y + kLine), note, R"(class="faint small")");
  }
  return height;
}

std::string draw_graph(const Report& report) {
  constexpr double kLeft = 44;
  constexpr double kRight = 530;
  Svg svg;
  std::vector<double> middles;
  double y = 0;
  double loop_top = 0;
  for (auto step = report.steps.begin(); step != report.steps.end(); ++step) {
    const auto same_run = [&](const StepReport& other) {
      return other.stage == step->stage && other.loop == step->loop;
    };
    if (step == report.steps.begin() || step[-1].stage != step->stage) {
      svg.text(kLeft, y + 14,
               step->stage == "step"
                   ? fmt::format("each step: {} new, after {}", report.tokens, report.history)
                   : "once for each input",
               R"(class="bold")");
      y += 22;
    }
    if (step == report.steps.begin() || !same_run(step[-1])) loop_top = y;
    const double height = draw_step(svg, *step, step - report.steps.begin() + 1, kLeft, kRight, y);
    middles.push_back(y + (height / 2));
    for (const int source : step->reads) {
      const double reach = kRight + std::min(10 + ((middles.back() - middles[source]) / 7), 76.0);
      svg.path(fmt::format("M{0} {1}C{2:.4g} {1} {2:.4g} {3} {0} {3}m5 -4l-5 4l6 2", kRight,
                           middles[source] + 3, reach, middles.back() - 3),
               R"(class="edge")");
    }
    y += height + 5;
    if (step->loop == kNone || (step + 1 != report.steps.end() && same_run(step[1]))) continue;
    svg.path(fmt::format("M40 {}h-6V{}h6", loop_top, y - 5), R"(class="loop")");
    svg.text(30, (loop_top + y) / 2, fmt::format("×{}", step->passes), R"(class="bold" text-anchor="end")");
  }
  return svg.finish(600, y, "The graph");
}

std::string draw_arena(const Report& report) {
  constexpr double kLeft = 62;
  constexpr double kHeight = 260;
  const auto bytes = static_cast<double>(report.needs.scratch_bytes - report.needs.thread_scratch_bytes);
  const double column = 520 / static_cast<double>(report.steps.size());
  Svg svg;
  svg.rect(kLeft, 6, 520, kHeight, R"(fill="#f8fafc" stroke="#cbd2d9")");
  std::set<std::pair<std::size_t, int>> drawn;
  for (const StepReport& step : report.steps) {
    const std::ptrdiff_t number = &step - report.steps.data() + 1;
    if (column >= 16 || number % 5 == 0) {
      svg.text(kLeft + (column * (static_cast<double>(number) - 0.5)), kHeight + 20, fmt::to_string(number),
               R"(class="faint small" text-anchor="middle")");
    }
    for (const ValueReport& value : step.values) {
      const Place& place = value.place;
      if (place.area != Area::kScratch || !drawn.emplace(place.offset, place.first_kernel).second) continue;
      const double x = kLeft + (column * place.first_kernel);
      const double width = column * (place.last_kernel - place.first_kernel + 1);
      const double height = kHeight * static_cast<double>(place.bytes) / bytes;
      const double top = 6 + kHeight - (kHeight * static_cast<double>(place.offset) / bytes) - height;
      svg.rect(x, top, width, height, fmt::format(R"(class="{} block")", step.kind),
               fmt::format("{}: {} at {}", value.name, in_units(place.bytes), place.offset));
      const auto letters = static_cast<std::size_t>(width / 6);
      if (height >= 11 && letters > 3) {
        svg.text(x + 3, top + (height / 2) + 3,
                 value.name.size() <= letters ? value.name : value.name.substr(0, letters - 1) + "…",
                 R"(class="small")");
      }
    }
  }
  svg.text(kLeft - 5, 14, in_units(static_cast<std::size_t>(bytes)),
           R"(class="faint small" text-anchor="end")");
  svg.text(kLeft - 5, kHeight + 6, "0", R"(class="faint small" text-anchor="end")");
  return svg.finish(590, kHeight + 26, "The arena");
}

std::string draw_ring(const Report& report, const RingReport& ring) {
  constexpr double kCentre = 62;
  constexpr double kRadius = 50;
  const std::int64_t seen =
      ring.window > 0 ? std::min<std::int64_t>(report.history, ring.window - 1) : report.history;
  const std::int64_t fresh = std::min<std::int64_t>(report.tokens, ring.slots - seen);
  Svg svg;
  double legend_y = 30;
  // Slot 0 is at the top. A sliver is widened until it shows.
  const auto draw_part = [&](std::int64_t first, std::int64_t count, std::string_view colour,
                             std::string_view meaning) {
    const double begin = 2 * std::numbers::pi * static_cast<double>(first % ring.slots) / ring.slots;
    const double sweep = std::max(2 * std::numbers::pi * static_cast<double>(count) / ring.slots, 0.04);
    const auto point = [&](double angle) {
      return fmt::format("{:.2f} {:.2f}", kCentre + (kRadius * std::sin(angle)),
                         kCentre - (kRadius * std::cos(angle)));
    };
    if (count > 0) {
      svg.path(fmt::format("M{0}A{3} {3} 0 0 1 {1}A{3} {3} 0 0 1 {2}", point(begin),
                           point(begin + (sweep / 2)), point(begin + sweep), kRadius),
               fmt::format(R"(class="arc" stroke="{}")", colour));
    }
    legend_y += 20;
    svg.rect(140, legend_y - 10, 11, 11, fmt::format(R"(fill="{}")", colour));
    svg.text(157, legend_y, fmt::format("{} {}", count, meaning));
  };
  svg.text(140, legend_y,
           fmt::format("{}{}", ring.name, ring.passes > 1 ? fmt::format(" ×{}", ring.passes) : ""),
           R"(class="bold")");
  draw_part(report.history + fresh, ring.slots - seen - fresh, "#e4e7eb", "free");
  draw_part(report.history - seen, seen, "#4a90d9", "kept");
  draw_part(report.history, fresh, "#e8871e", fmt::format("new, from slot {}", report.history % ring.slots));
  svg.text(kCentre, kCentre + 4, fmt::format("{} slots", ring.slots), R"(text-anchor="middle")");
  return svg.finish(290, 2 * kCentre + 4, "The ring " + ring.name);
}

std::string draw_heat_map(const HeatMaps& maps, std::int64_t head) {
  const std::int64_t queries = maps.weights.rows;
  const std::int64_t keys = std::ssize(maps.key_labels);
  const double cell = std::clamp(128 / static_cast<double>(std::max(queries, keys)), 2.0, 40.0);
  const bool labelled = cell >= 24;
  const double left = labelled ? 44 : 1;
  const double top = labelled ? 28 : 14;
  const auto span = [&](std::int64_t cells) { return cell * static_cast<double>(cells); };
  Svg svg;
  svg.text(left, 10, fmt::format("head {}", head), R"(class="faint small")");
  svg.rect(left, top, span(keys), span(queries), R"(fill="#fff" stroke="#cbd2d9")");
  for (std::int64_t query = 0; query < queries; ++query) {
    if (labelled) {
      svg.text(left - 4, top + span(query) + (cell / 2) + 4, maps.query_labels[query],
               R"(class="small" text-anchor="end")");
    }
    for (std::int64_t key = 0; key < keys; ++key) {
      const double weight = maps.weights.values[(((query * maps.heads) + head) * keys) + key];
      const double middle = left + span(key) + (cell / 2);
      if (labelled && query == 0) {
        svg.text(middle, top - 4, maps.key_labels[key], R"(class="small" text-anchor="middle")");
      }
      if (weight < 0.005) continue;
      svg.rect(left + span(key), top + span(query), cell, cell,
               fmt::format(R"(class="cell" opacity="{:.2f}")", weight));
      if (labelled) {
        svg.text(
            middle, top + span(query) + (cell / 2) + 4, fmt::format("{:.2f}", weight),
            fmt::format(R"(class="small" text-anchor="middle"{})", weight > 0.55 ? R"( fill="#fff")" : ""));
      }
    }
  }
  return svg.finish(left + span(keys) + 9, top + span(queries) + 6,
                    fmt::format("{}, head {}", maps.title, head));
}

std::string draw_heat_maps(const std::vector<HeatMaps>& attentions) {
  if (attentions.empty()) {
    return "<p>Give an input with <code>--ids</code> or <code>--inputs</code> to see where each head "
           "looks.</p>\n";
  }
  std::string html = "<p>A row for each query and a column for each key. Darker is more weight.</p>\n";
  std::int64_t cells = 0;
  for (const HeatMaps& maps : attentions) {
    if (cells > kMaxHeatCells) {
      return html + fmt::format("<p>{} more are left out. A shorter input shows more of them.</p>\n",
                                attentions.data() + attentions.size() - &maps);
    }
    html += fmt::format("<h3>{}</h3>\n", escaped(maps.title));
    for (std::int64_t head = 0; head < maps.heads; ++head) html += draw_heat_map(maps, head);
    cells += std::ssize(maps.weights.values);
  }
  return html;
}

}  // namespace

std::string to_html(const Report& report, const std::vector<HeatMaps>& attentions) {
  const auto figure = [](std::string_view name, std::string_view value) {
    return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
  };
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n<h1>{0}</h1>\n<p>{2}</p>\n",
      escaped(report.name), kStyle, escaped(report.summary));
  html += "<dl>" + figure("weights", in_units(report.needs.weights_bytes)) +
          figure("state", in_units(report.needs.state_bytes)) +
          figure("scratch", in_units(report.needs.scratch_bytes)) +
          figure("operations a token", fmt::to_string(fmt::group_digits(report.operations_per_token))) +
          figure("read a token", in_units(report.bytes_per_token)) + "</dl>\n";
  html +=
      "<main>\n<section>\n<h2>Graph</h2>\n"
      "<p>Each box is one kernel, with the values that it leaves and where they live.</p>\n" +
      draw_graph(report);
  html +=
      "</section>\n<section>\n<h2>Arena</h2>\n"
      "<p>Offset in the scratch against the kernels during which each buffer is alive.</p>\n" +
      draw_arena(report);
  if (!report.rings.empty()) {
    html += "<h2>Ring</h2>\n<p>Position p lies in slot p modulo the size, clockwise from the top.</p>\n";
  }
  for (const RingReport& ring : report.rings) html += draw_ring(report, ring);
  return html + "<h2>Attention</h2>\n" + draw_heat_maps(attentions) + "</section>\n</main>\n</html>\n";
}

}  // namespace tenon::codegen
