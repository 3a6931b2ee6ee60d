// The report as a page. All text from a model or a file goes through html().
#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "base/output_file.h"
#include "diff/report/report.h"

namespace samebit::diagnose {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --own: #2471c8; --total: #8a8f98; --fault: #d23c2f; --line: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem;
       overflow-wrap: anywhere }
h1 { font-size: 1.3rem } h2 { font-size: 1.05rem }
section { border-top: 1px solid var(--line); margin-top: 1.5rem }
svg { width: 100% } svg text { font-size: 12px; fill: currentColor } svg line { stroke: var(--line) }
.own { fill: var(--own); color: var(--own) } .fault { fill: var(--fault); color: var(--fault) }
.total { fill: none; stroke: var(--total); stroke-width: 1.5; color: var(--total) }
.graph { display: grid; grid-template-columns: 1fr auto 1fr auto 1fr; gap: .6rem; align-items: center }
.graph p { border: 1px solid var(--line); border-radius: 6px; margin: .3rem 0; padding: .3rem .5rem;
           font-size: 13px }
.graph .fault { border: 2px solid }
table { border-collapse: collapse; margin: .8rem 0; font-variant-numeric: tabular-nums }
td, th { padding: .1rem 1.5rem .1rem 0; text-align: left }
</style>
)";

// The plot's frame, and its range in powers of ten.
constexpr double kLeft = 50;
constexpr double kWidth = 890;
constexpr double kTop = 12;
constexpr double kHeight = 220;
constexpr int kHighestPower = 1;
constexpr int kLowestPower = -9;

std::string html(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    safe += is_markup ? message("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

/// From the exponent and a straight line between powers of two, since libm's bits vary.
double height_of(double error) {
  int exponent = 0;
  const double fraction = std::frexp(std::clamp(error, 1e-9, 10.0), &exponent);
  const double power = (exponent - 2 + 2 * fraction) * 0.30103;
  return kTop + kHeight * (kHighestPower - power) / (kHighestPower - kLowestPower);
}

std::string plot(const std::vector<NodeError>& nodes) {
  std::string svg =
      R"(<svg viewBox="0 0 960 262" role="img" aria-label="Relative error along the graph">)";
  for (int power = kLowestPower; power <= kHighestPower; power += 2) {
    const double y = kTop + kHeight * (kHighestPower - power) / (kHighestPower - kLowestPower);
    svg += message(
        R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="0" y="{3:.1f}">{4}1e{5}</text>)",
        kLeft, kLeft + kWidth, y, y + 4, power == kLowestPower ? "≤" : "", power);
  }
  std::string line;
  std::string dots;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const NodeError& node = nodes[index];
    const double x =
        kLeft + kWidth * (static_cast<double>(index) + 0.5) / static_cast<double>(nodes.size());
    line += message("{:.1f},{:.1f} ", x, height_of(node.total));
    dots += message(
        R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}</title></circle>)",
        node.has_finding ? "fault" : "own", x, height_of(node.own), node.has_finding ? 5 : 2,
        html(message("{} ({}): own {:.2g}, with inherited {:.2g}", escaped(node.node),
                     escaped(node.op), node.own, node.total)));
  }
  return message(R"(<h2>Relative error along the graph</h2>
<p><span class="own">● a node's own error</span> &emsp; <span class="fault">● a finding</span> &emsp;
<span class="total">— with what it inherited</span></p>
{}<polyline class="total" points="{}"/>{}<text x="{}" y="256">the first of {} compared nodes</text>
<text x="{}" y="256" text-anchor="end">the last</text></svg>)",
                 svg, line, dots, kLeft, nodes.size(), kLeft + kWidth);
}

std::string boxes(const std::vector<std::string>& labels) {
  constexpr std::size_t kMostBoxes = 6;
  std::string text = "<div>";
  for (std::size_t index = 0; index < std::min(labels.size(), kMostBoxes); ++index) {
    text += message("<p>{}</p>", html(escaped(labels[index])));
  }
  return text +
         (labels.size() > kMostBoxes ? message("and {} more", labels.size() - kMostBoxes) : "") +
         "</div>";
}

std::string section(const Finding& finding, const Diagnosis& diagnosis) {
  const std::string node = html(escaped(message("{} ({})", finding.node, finding.op)));
  std::string text =
      message(R"(<section><h2><span class="fault">{}</span> at {}</h2><p>{}</p>
<div class="graph">{}→<p class="fault">{}</p>→{}</div>)",
              name_of(finding.cause), node, html(join(evidence_for(finding, diagnosis), " ")),
              boxes(finding.producers), node, boxes(finding.consumers));
  if (!finding.gap.worst.empty()) {
    text += "<table><tr><th>Worst elements<th>samebit<th>The other side";
    for (const auto& [place, ours, theirs] : finding.gap.worst) {
      text += message("<tr><td>{}<td>{}<td>{}", place, html(escaped(ours)), html(escaped(theirs)));
    }
    text += "</table>";
  }
  return text + message("<p><b>Remedy.</b> {}</p></section>\n", html(remedy_for(finding.cause)));
}

}  // namespace

void write_page(const std::filesystem::path& path, const Diagnosis& diagnosis) {
  std::string page = message("{0}<title>samebit diff {1}</title>\n<p>{1}</p><h1>{2}</h1>\n", kHead,
                             html(escaped(diagnosis.model)), html(verdict_of(diagnosis)));
  for (const std::vector<std::string>& lines : {remarks_on(diagnosis), diagnosis.notes}) {
    for (const std::string& line : lines) {
      page += message("<p>{}</p>\n", html(line));
    }
  }
  page += diagnosis.nodes.empty() ? "" : plot(diagnosis.nodes);
  for (const Finding& finding : diagnosis.findings) {
    page += section(finding, diagnosis);
  }
  write_file(path, page);
}

}  // namespace samebit::diagnose
