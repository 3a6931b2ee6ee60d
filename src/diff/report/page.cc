// The report as a page. All text from a model or a file goes through html().
#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "base/output_file.h"
#include "diff/report/remedies.h"
#include "diff/report/report.h"
#include "diff/report/sentences.h"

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
section, footer { border-top: 1px solid var(--line); margin-top: 1.5rem }
pre { white-space: pre-wrap; background: var(--line); border-radius: 6px; padding: .6rem; user-select: all }
.plot { padding-left: 2.6rem } .legend span { display: inline-block; margin-right: 1.2rem }
.plot > svg { width: 100%; height: 270px; overflow: visible } svg .jump { stroke: var(--fault); stroke-dasharray: 4 3 }
svg text { font-size: 12px; fill: currentColor } svg line { stroke: var(--line) }
.own { fill: var(--own); color: var(--own) } .fault { fill: var(--fault); color: var(--fault) }
.total { fill: none; stroke: var(--total); stroke-width: 1.5; color: var(--total) }
.graph { display: grid; grid-template-columns: 1fr auto 1fr auto 1fr; gap: .6rem; align-items: center }
.graph p { border: 1px solid var(--line); border-radius: 6px; margin: .3rem 0; padding: .3rem .5rem;
           font-size: 13px }
.graph .fault { border: 2px solid }
table { border-collapse: collapse; margin: .8rem 0; font-variant-numeric: tabular-nums }
td, th { padding: .1rem 1.2rem .1rem 0; text-align: left }
summary { cursor: pointer; margin: .4rem 0 }
@media (max-width: 40rem) {
  .graph { grid-template-columns: 1fr; gap: 0; text-align: center }
  .graph > span { rotate: 90deg; justify-self: center }
}
</style>
)";

// The plot's frame in pixels, and its range in powers of ten. Places along it are in percent, so
// that its text keeps its size on a phone.
constexpr double kTop = 24;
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
  std::string grid;
  for (int power = kLowestPower; power <= kHighestPower; power += 2) {
    const double y = kTop + kHeight * (kHighestPower - power) / (kHighestPower - kLowestPower);
    grid += message(
        R"(<line x2="100%" y1="{0:.1f}" y2="{0:.1f}"/><text x="-6" y="{1:.1f}" text-anchor="end">{2}1e{3}</text>)",
        y, y + 4, power == kLowestPower ? "≤" : "", power);
  }
  std::string line;
  std::string marks;
  std::vector<std::string> jumps;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const NodeError& node = nodes[index];
    const double x = 100 * (static_cast<double>(index) + 0.5) / static_cast<double>(nodes.size());
    const std::string label = html(message("{} ({})", escaped(node.node), escaped(node.op)));
    line += message("{:.2f},{:.1f} ", x, height_of(node.total));
    marks += message(
        R"(<circle class="{}" cx="{:.2f}%" cy="{:.1f}" r="{}"><title>{}: own {:.2g}, with inherited {:.2g}</title></circle>)",
        node.has_finding ? "fault" : "own", x, height_of(node.own), node.has_finding ? 4 : 2, label,
        node.own, node.total);
    if (node.jumps) {
      jumps.push_back(message("<li>The error jumps to {:.2g} at {}{}.", node.total, label,
                              node.blamed.empty() || node.blamed == node.node
                                  ? ""
                                  : ", because of " + html(escaped(node.blamed))));
      grid += message(
          R"(<line class="jump" x1="{0:.2f}%" x2="{0:.2f}%" y1="16" y2="{1}"/><text x="{0:.2f}%" y="12" text-anchor="middle">{2}</text>)",
          x, kTop + kHeight, jumps.size());
    }
  }
  return message(R"(<h2>Relative error along the graph</h2>
<p class="legend"><span class="own">● a node's own error</span><span class="fault">● a finding</span><span class="total">— with what it inherited</span></p>
<div class="plot"><svg role="img" aria-label="Relative error along the graph">{}
<svg viewBox="0 0 100 270" preserveAspectRatio="none"><polyline class="total" vector-effect="non-scaling-stroke" points="{}"/></svg>{}
<text y="264">the first of {} compared nodes</text><text x="100%" y="264" text-anchor="end">the last</text></svg></div>
<ol>{}</ol>)",
                 grid, line, marks, nodes.size(), join(jumps, ""));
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

std::string details_of(const Finding& finding, const Diagnosis& diagnosis, bool is_open) {
  const std::string node = html(escaped(message("{} ({})", finding.node, finding.op)));
  std::string text = message(R"(<details{}><summary>{}</summary><p>{}</p>)", is_open ? " open" : "",
                             node, html(join(evidence_for(finding, diagnosis), " ")));
  if (!finding.producers.empty()) {
    text += message(
        R"(<div class="graph">{}<span>→</span><p class="fault">{}</p><span>→</span>{}</div>)",
        boxes(finding.producers), node, boxes(finding.consumers));
  }
  if (!finding.gap.worst.empty()) {
    text += "<table><tr><th>Worst elements<th>samebit<th>The other side";
    for (const auto& [place, ours, theirs] : finding.gap.worst) {
      text += message("<tr><td>{}<td>{}<td>{}", place, html(escaped(ours)), html(escaped(theirs)));
    }
    text += "</table>";
  }
  return text + "</details>\n";
}

std::string paragraphs(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += line.empty() ? "" : message("<p>{}</p>\n", html(line));
  }
  return text;
}

}  // namespace

void write_page(const std::filesystem::path& path, const Diagnosis& diagnosis) {
  std::vector<std::string> lead = changes_in(diagnosis);
  lead.insert(lead.end(), {verdict_of(diagnosis), account_of(diagnosis)});
  std::string page = message("{0}<title>samebit diff {1}</title>\n<p>{1}</p><h1>{2}</h1>\n{3}",
                             kHead, html(escaped(diagnosis.model)), html(lead[0]),
                             paragraphs({lead.begin() + 1, lead.end()}));
  const std::vector<std::vector<const Finding*>> causes = main_findings(diagnosis);
  for (const std::vector<const Finding*>& findings : causes) {
    const auto [advice, command] = remedy_for(*findings[0], diagnosis);
    page += message(R"(<p><b>Remedy for <span class="fault">{}</span>.</b> {} {}</p>)",
                    name_of(findings[0]->cause), html(advice), html(promise_of(*findings[0])));
    page += command.empty() ? "\n" : message("<pre>{}</pre>\n", html(command));
  }
  page += diagnosis.nodes.empty() ? "" : plot(diagnosis.nodes);
  for (const std::vector<const Finding*>& findings : causes) {
    page += message(R"(<section><h2><span class="fault">{}</span>, by effect on the outputs</h2>)",
                    name_of(findings[0]->cause));
    for (const Finding* finding : findings) {
      page += details_of(*finding, diagnosis, finding == findings[0]);
    }
    page += "</section>\n";
  }
  write_file(path, page + "<footer>" + paragraphs(remarks_on(diagnosis)) +
                       paragraphs(diagnosis.notes) + "</footer>\n");
}

}  // namespace samebit::diagnose
