// The results as panels of labelled bars, in two columns. Each panel has its own linear scale, from zero.
#include <algorithm>
#include <cmath>

#include "cli/bench/results.hpp"
#include "cli/console.hpp"
#include "core/base/text.hpp"

namespace falcongpu::cli {
namespace {

constexpr int kMargin = 20;
constexpr int kPanelWidth = 440;
constexpr int kLabelWidth = 170;
constexpr int kLongestBar = 165;
constexpr int kRowHeight = 18;
constexpr int kTop = 76;

struct Bar {
  std::string label;
  double length;
  std::string value;
  std::string backend;  // gives the colour
};

struct Panel {
  std::string title;
  std::vector<Bar> bars;

  [[nodiscard]] int height() const { return kRowHeight * static_cast<int>(bars.size() + 2); }
};

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text))
    out += c == '<' || c == '>' || c == '&' ? concat("&#", int{c}, ";") : std::string(1, c);
  return out;
}

std::string text_at(int x, int y, std::string_view text, std::string_view attributes = "") {
  return concat("<text x='", x, "' y='", y, "'", attributes, ">", escaped(text), "</text>\n");
}

std::string box_at(int x, int y, int width, std::string_view backend) {
  const char* const colour = backend == "gpu" ? "#1b7f5c" : backend == "cpu" ? "#3f6fb5" : "#8c949e";
  return concat("<rect x='", x, "' y='", y - 11, "' width='", std::max(width, 1), "' height='13' fill='",
                colour, "'/>\n");
}

// Three figures: 9.63M, 162k.
std::string short_number(double value) {
  const char* const unit = value >= 999'500 ? "M" : value >= 999.5 ? "k" : "";
  value /= value >= 999'500 ? 1e6 : value >= 999.5 ? 1e3 : 1;
  return fixed_text(value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2) + unit;
}

Panel& panel_titled(std::vector<Panel>& panels, const std::string& title) {
  const auto found = std::ranges::find(panels, title, &Panel::title);
  return found != panels.end() ? *found : panels.emplace_back(Panel{title});
}

std::vector<Panel> panels_for(const BenchResults& results) {
  std::vector<Panel> panels;
  for (const BenchResult& result : results.throughput) {
    const BenchCase& settled = result.settled;
    panel_titled(panels, concat(name_of(settled.operation), ": items a second"))
        .bars.push_back({concat(name_of(settled.degree), " ", variant_of(settled)), result.per_second.median,
                         short_number(result.per_second.median), result.backend});
  }
  for (const Sweep& sweep : results.sweeps) {
    for (const auto& [value, result] : sweep.points) {
      panel_titled(panels, concat(name_of(result.settled.operation), ", ", name_of(result.settled.degree),
                                  ", by ", name_of(sweep.swept), ": items a second, latency"))
          .bars.push_back(
              {with_commas(value), result.per_second.median,
               concat(short_number(result.per_second.median), ", ", short_number(result.latency_ms), " ms"),
               result.backend});
    }
  }
  for (const StageResult& result : results.stages) {
    for (const StageTime& stage : result.stages) {
      panel_titled(panels, concat(name_of(result.settled.operation), ", ", name_of(result.settled.degree),
                                  ": share of a batch's time"))
          .bars.push_back({stage.name, stage.share, fixed_text(100 * stage.share, 0) + "%", result.backend});
    }
  }
  for (const FilesResult& result : results.files) {
    if (result.files != results.files.back().files) continue;
    std::vector<Bar>& bars =
        panel_titled(panels, concat(counted(result.files, "file"), " of 4 KiB: seconds for the command"))
            .bars;
    const std::string label =
        concat(name_of(result.operation), result.sidecars ? " sidecars, " : " bundle, ");
    if (bars.empty() || !bars.back().label.starts_with(label))
      bars.push_back({label + "floor", result.floor_seconds, fixed_text(result.floor_seconds, 2)});
    bars.push_back({label + result.backend, result.seconds.median, fixed_text(result.seconds.median, 2),
                    result.backend});
  }
  for (const BytesResult& result : results.bytes) {
    std::vector<Bar>& bars =
        panel_titled(panels,
                     concat("signing a file of ", size_text(static_cast<double>(result.bytes)), ": GB/s"))
            .bars;
    const double floor = result.floor_gigabytes_a_second();
    if (bars.empty()) bars.push_back({"reading alone", floor, fixed_text(floor, 1)});
    bars.push_back({concat(name_of(result.hash), ", ", result.backend), result.gigabytes_a_second(),
                    fixed_text(result.gigabytes_a_second(), 1), result.backend});
  }
  for (const ServiceResult& result : results.service) {
    panel_titled(panels, concat("the service, with ", result.clients, " clients: claims a second"))
        .bars.push_back({result.settings.has_log ? "with the log" : "without it", result.per_second.median,
                         short_number(result.per_second.median), result.settings.backend});
  }
  return panels;
}

std::string draw(const Panel& panel, int x, int y) {
  std::string svg = text_at(x, y, panel.title, " font-weight='bold'");
  const double longest = std::ranges::max(panel.bars, {}, &Bar::length).length;
  for (const Bar& bar : panel.bars) {
    y += kRowHeight;
    const auto width = static_cast<int>(std::lround(kLongestBar * bar.length / longest));
    svg += text_at(x + kLabelWidth - 8, y, trimmed(bar.label), " text-anchor='end'") +
           box_at(x + kLabelWidth, y, width, bar.backend) +
           text_at(x + kLabelWidth + width + 6, y, bar.value);
  }
  return svg;
}

}  // namespace

std::string to_svg(const BenchResults& results) {
  std::string body = box_at(kMargin, 26, 13, "cpu") +
                     text_at(kMargin + 20, 26,
                             concat("CPU: ", results.cpu, ", ", counted(available_threads(), "processor")));
  if (results.gpu) body += box_at(kMargin, 44, 13, "gpu") + text_at(kMargin + 20, 44, "GPU: " + *results.gpu);
  std::array bottoms = {kTop, kTop};
  for (const Panel& panel : panels_for(results)) {
    const int column = bottoms[1] < bottoms[0] ? 1 : 0;
    body += draw(panel, kMargin + column * kPanelWidth, bottoms.at(column));
    bottoms.at(column) += panel.height();
  }
  const int width = 2 * (kMargin + kPanelWidth);
  const int height = std::ranges::max(bottoms);
  return concat(
      "<svg xmlns='http://www.w3.org/2000/svg' width='", width, "' height='", height, "' viewBox='0 0 ",
      width, " ", height, "' font-family='Helvetica,Arial,sans-serif' font-size='12' fill='#1f2328'>\n",
      "<title>falcongpu bench</title>\n<rect width='100%' height='100%' fill='white'/>\n", body, "</svg>\n");
}

}  // namespace falcongpu::cli
