#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>

#include "cli/chart_layout.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {
namespace {

using bar = chart_layout::bar;

constexpr int left = 150;
constexpr int plot_width = 1000;
constexpr int full_width = left + plot_width + 40;
constexpr int top = 76;
constexpr int band_gap = 8;
constexpr double letter_width = 7;
/// Beyond these, bars have no tooltips and are merged, which keeps the file small.
constexpr std::size_t most_bars = 2000;

constexpr std::array colours{"#7eb0d5", "#ffb55a", "#8bd3a0", "#fd8f83", "#bd9ed8", "#e8dc6a",
                             "#6fd0d0", "#f5b5dc", "#c4a484", "#a8c256", "#c8c8c8"};
constexpr int other_kinds = colours.size() - 1;

std::string escaped(std::string_view bytes, std::size_t most) {
  const auto text = formats::printable(bytes, most);
  std::string safe;
  for (std::size_t n = 0; n < text.size(); ++n) {
    // XML has no way to write U+FFFE and U+FFFF.
    if (text.compare(n, 2, "\xEF\xBF") == 0 && (text[n + 2] == '\xBE' || text[n + 2] == '\xBF')) {
      safe += "\uFFFD";
      n += 2;
    } else if (std::string_view("&<>\"'").find(text[n]) != std::string_view::npos) {
      safe += fmt::format("&#{};", static_cast<int>(text[n]));
    } else {
      safe += text[n];
    }
  }
  return safe;
}

/// A step that gives at most ten ticks, and the unit to label them in.
std::tuple<double, double, const char*> ticks_for(double span) {
  const auto [unit, name] = span > 864'000  ? std::pair(86400.0, "d")
                            : span > 36'000 ? std::pair(3600.0, "h")
                            : span > 1200   ? std::pair(60.0, "min")
                                            : std::pair(1.0, "s");
  const double power = std::pow(10, std::floor(std::log10(span / unit / 10)));
  const double rest = span / unit / 10 / power;
  return {unit * power * (rest > 5 ? 10 : rest > 2 ? 5 : rest > 1 ? 2 : 1), unit, name};
}

class chart {
 public:
  explicit chart(const plan_report& report)
      : report_(report),
        figures_(report),
        layout_(report, figures_),
        span_(figures_.makespan > 1e-9 ? figures_.makespan : 1),
        row_height_(std::clamp(700 / std::max(1, layout_.rows), 2, 24)),
        bottom_(top + layout_.rows * row_height_ +
                band_gap * static_cast<int>(layout_.bands.size())),
        is_critical_(report.ids.size()) {
    for (const int task : figures_.critical_path) is_critical_[task] = true;
  }

  std::string drawn() && {
    choose_colours();
    draw_frame();
    auto bars = layout_.bars;
    const auto singles = std::min(most_bars, bars.size());
    if (singles < bars.size()) {
      std::ranges::stable_sort(bars, std::greater(), [&](const bar& one) {
        return width_of(one) * (is_critical_[one.task] ? 4 : 1);
      });
      draw_merged(std::span(bars).subspan(singles));
    }
    bars.resize(singles);

    for (const auto& one : bars) draw_bar(one);
    outline_path();
    join_path();
    const int height = draw_legend();
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="12">)"
        "\n<style>.critical{{stroke:#000;stroke-width:1.5;pointer-events:none}} "
        ".label{{font-size:10px;pointer-events:none}}</style>\n"
        R"(<rect width="{0}" height="{1}" fill="#fff"/>)"
        "\n{2}</svg>\n",
        full_width, height, body_);
  }

 private:
  template <class... Values>
  void add(fmt::format_string<Values...> pattern, Values&&... values) {
    fmt::format_to(std::back_inserter(body_), pattern, std::forward<Values>(values)...);
    body_ += '\n';
  }

  [[nodiscard]] const scheduler::slot& slot_of(const bar& one) const {
    return report_.made.slots[one.task];
  }
  [[nodiscard]] double x_of(double time) const {
    return left + std::max(time, 0.0) / span_ * plot_width;
  }
  [[nodiscard]] int y_of(int host, int row) const {
    return top + row * row_height_ + host * band_gap;
  }
  [[nodiscard]] double width_of(const bar& one) const {
    return x_of(slot_of(one).finish) - x_of(slot_of(one).start);
  }
  [[nodiscard]] int row_gap() const { return row_height_ > 10 ? 2 : row_height_ > 3 ? 1 : 0; }
  [[nodiscard]] std::string_view kind_of(int task) const {
    return report_.kinds.empty() ? std::string_view("task") : report_.kinds[task];
  }
  [[nodiscard]] int colour_of(int task) const {
    return static_cast<int>(std::ranges::find(named_kinds_, kind_of(task)) - named_kinds_.begin());
  }
  [[nodiscard]] std::string time_text(double time) const { return seconds_text(time, span_); }

  void choose_colours() {
    std::map<std::string_view, double> areas;
    for (const auto& one : layout_.bars) areas[kind_of(one.task)] += width_of(one) * one.rows;
    for (const auto& [kind, area] : areas) named_kinds_.push_back(kind);
    std::ranges::stable_sort(named_kinds_, std::greater(), [&](auto kind) { return areas[kind]; });
    unnamed_kinds_ = std::max<long long>(0, std::ssize(named_kinds_) - other_kinds);
    if (unnamed_kinds_ > 0) named_kinds_.resize(other_kinds);
  }

  void draw_frame() {
    add(R"(<text x="{}" y="24" font-size="16" font-weight="bold">{}</text>)", left,
        report_.title.empty() ? "Plan" : escaped(report_.title, 90));
    add(R"(<text x="{}" y="44">{} in {}; lower bound {}; {} moved{}</text>)", left,
        formats::counted(std::ssize(figures_.placed), "task"), time_text(figures_.makespan),
        time_text(figures_.lower_bound), formats::format_size(figures_.moved_bytes),
        layout_.cores_per_row > 1 ? fmt::format("; a row is {} cores", layout_.cores_per_row) : "");
    for (int host = 0; host < std::ssize(layout_.bands); ++host) {
      const auto& machine = report_.asked.machines.hosts[host];
      const int y = y_of(host, layout_.bands[host].first_row);
      const int height = layout_.bands[host].rows * row_height_;
      const auto facts =
          fmt::format("{}, {:.0f}% busy", formats::counted(machine.has.cores, "core"),
                      100 * figures_.hosts[host].busy_share);
      add(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="#f1f1f1"><title>{}: {}</title></rect>)",
          left, y, plot_width, height, escaped(machine.name, 200), facts);
      const bool has_two_lines = height >= 24;
      const int line = y + height / 2 + (has_two_lines ? -2 : 4);
      add(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", left - 8, line,
          escaped(machine.name, 19));
      if (has_two_lines) {
        add(R"(<text class="label" x="{}" y="{}" text-anchor="end" fill="#666">{}</text>)",
            left - 8, line + 13, facts);
      }
    }
    const auto [step, unit, name] = ticks_for(span_);
    for (int tick = 0; tick * step <= span_ * (1 + 1e-9); ++tick) {
      const double x = x_of(tick * step);
      add(R"(<path d="M{:.1f} {}V{}" stroke="#d4d4d4"/>)", x, top - 4, bottom_);
      for (const int y : {top - 8, bottom_ + 14}) {
        add(R"(<text x="{:.1f}" y="{}" text-anchor="middle" fill="#444">{:g} {}</text>)", x, y,
            tick * step / unit, name);
      }
    }
  }

  void draw_bar(const bar& one) {
    const auto& [host, start, finish] = slot_of(one);
    const int y = y_of(host, one.first_row);
    const int height = one.rows * row_height_ - row_gap();
    const double width = width_of(one);
    const auto& id = report_.ids[one.task];
    add(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}">)"
        "<title>{}\n{}, {} to {}</title></rect>",
        x_of(start), y, width > 3 ? width - 0.8 : std::max(width, 0.8), height,
        colours.at(colour_of(one.task)), escaped(id, 200),
        escaped(report_.asked.machines.hosts[host].name, 64), time_text(start), time_text(finish));
    if (const auto letters = static_cast<std::size_t>(width / letter_width);
        letters >= 6 && height >= 11) {
      add(R"(<text class="label" x="{:.1f}" y="{}">{}</text>)", x_of(start) + 3, y + height / 2 + 4,
          escaped(id, letters));
    }
  }

  /// Paints the bars a pixel at a time, and writes the runs of each colour as one path.
  void draw_merged(std::span<const bar> bars) {
    using pixels = std::array<signed char, plot_width + 1>;
    pixels blank;
    blank.fill(-1);
    std::map<int, pixels> lines;  // by y
    for (const auto& one : bars) {
      const auto first =
          std::min(static_cast<int>(x_of(slot_of(one).start)) - left, plot_width - 1);
      const auto end = std::max(first + 1, static_cast<int>(x_of(slot_of(one).finish)) - left);
      for (int row = one.first_row; row < one.first_row + one.rows; ++row) {
        auto& line = lines.try_emplace(y_of(slot_of(one).host, row), blank).first->second;
        std::fill(line.begin() + first, line.begin() + end, colour_of(one.task));
      }
    }
    const int height = row_height_ - row_gap();
    std::array<std::string, colours.size()> paths;
    for (const auto& [y, line] : lines) {
      for (int x = 0, end = 0; x < plot_width; x = end) {
        while (end < plot_width && line.at(end) == line.at(x)) ++end;
        if (line.at(x) >= 0)
          paths.at(line.at(x)) += fmt::format("M{} {}h{}", left + x, y + height / 2.0, end - x);
      }
    }
    for (std::size_t n = 0; n < paths.size(); ++n) {
      if (!paths.at(n).empty())
        add(R"(<path stroke="{}" stroke-width="{}" d="{}"/>)", colours.at(n), height, paths.at(n));
    }
  }

  /// Narrow neighbours share an outline, which would otherwise black them out.
  void outline_path() {
    constexpr double narrow = 4;
    std::map<std::pair<int, int>, std::vector<std::pair<double, double>>> runs;  // by y and height
    for (const auto& one : layout_.bars) {
      if (!is_critical_[one.task]) continue;
      const auto& [host, start, finish] = slot_of(one);
      auto& line = runs[{y_of(host, one.first_row), one.rows * row_height_ - row_gap()}];
      if (line.empty() || width_of(one) > narrow || x_of(start) > line.back().second + narrow)
        line.emplace_back(x_of(start), 0);
      line.back().second = x_of(finish);
    }
    std::string boxes;
    for (const auto& [place, line] : runs) {
      for (const auto& [from, to] : line)
        boxes +=
            fmt::format("M{0:.1f} {1}H{2:.1f}v{3}H{0:.1f}z", from, place.first, to, place.second);
    }
    add(R"(<path class="critical" fill="none" d="{}"/>)", boxes);
  }

  void join_path() {
    std::map<int, int> middles;
    for (const auto& one : layout_.bars) {
      if (!is_critical_[one.task]) continue;
      middles.try_emplace(one.task, y_of(slot_of(one).host, one.first_row) + row_height_ / 2);
    }
    std::string steps;
    double last_x = 0;
    const auto& path = figures_.critical_path;
    for (std::size_t n = 1; n < path.size(); ++n) {
      const double from = x_of(report_.made.slots[path[n - 1]].finish);
      const double to = x_of(report_.made.slots[path[n]].start);
      if (to < last_x + (path.size() > 200 ? 10 : 0)) continue;
      steps +=
          fmt::format("M{:.1f} {}L{:.1f} {}", from, middles[path[n - 1]], to, middles[path[n]]);
      last_x = to;
    }
    add(R"(<path fill="none" stroke="#000" stroke-dasharray="3 2" d="{}"/>)", steps);
  }

  /// Returns where the chart ends.
  int draw_legend() {
    double x = left;
    int y = bottom_ + 32;
    const auto entry = [&](std::string_view name, const std::string& look) {
      const auto letters = static_cast<double>(formats::width_of(formats::printable(name, 40)));
      const double width = 34 + letter_width * letters;
      if (x + width > full_width) std::tie(x, y) = std::pair(left, y + 20);
      add(R"(<rect x="{0}" y="{1}" width="12" height="12" {2}/><text x="{3}" y="{4}">{5}</text>)",
          x, y, look, x + 17, y + 10, escaped(name, 40));
      x += width;
    };
    const auto fill = [](std::size_t n) { return fmt::format(R"(fill="{}")", colours.at(n)); };
    entry("critical path", R"(class="critical" fill="#fff")");
    for (std::size_t n = 0; n < named_kinds_.size(); ++n) entry(named_kinds_[n], fill(n));
    if (unnamed_kinds_ > 0)
      entry(formats::counted(unnamed_kinds_, "other kind"), fill(other_kinds));
    return y + 28;
  }

  const plan_report& report_;
  plan_figures figures_;
  chart_layout layout_;
  double span_;
  int row_height_;
  int bottom_;
  std::vector<bool> is_critical_;
  std::vector<std::string_view> named_kinds_;  // in the order of the colours
  long long unnamed_kinds_ = 0;
  std::string body_;
};

}  // namespace

std::string plan_svg(const plan_report& report) { return chart(report).drawn(); }

}  // namespace faust::cli
