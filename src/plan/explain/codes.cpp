#include "plan/explain/codes.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "base/diagnostic.h"
#include "plan/explain/wording.h"

namespace headrace {
namespace {

std::string entry_text(const CodeEntry& entry) {
  Page page;
  page.heading(formatted("{}: {}", entry.code, entry.title));
  page.block(2, entry.meaning);
  page.heading("Example");
  for (std::string_view rest = entry.example; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    page.block(2, line);
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  page.heading("Fix");
  page.block(2, entry.fix);
  return page.take();
}

}  // namespace

std::string explain_code(std::string_view code) {
  std::string wanted(code);
  std::ranges::transform(wanted, wanted.begin(), [](unsigned char c) { return std::toupper(c); });
  std::vector<std::string> known;
  for (const std::span<const CodeEntry> part :
       {dialect_codes(), general_codes(), ambiguity_codes()}) {
    for (const CodeEntry& entry : part) {
      if (entry.code == wanted) return entry_text(entry);
      known.emplace_back(entry.code);
    }
  }
  std::ranges::sort(known);
  Diagnostic::error("E450", formatted("Headrace raises no diagnostic `{}`", printable(code)))
      .note(formatted("its codes are {}", join(known)))
      .raise();
}

FaultKind fault_kind(const Diagnostic& error, bool is_running) {
  using enum FaultKind;
  const std::string& code = error.code;
  if (error.exit_code == ExitCode::Interrupted) return Interrupted;
  if (code == "E310" || code == "E312" || code == "E412") return Memory;
  if (code == "E391") return Cluster;
  if (code == "E411") return Strict;
  if (code == "E431") return Body;
  if (code == "E216" || (error.exit_code == ExitCode::Io && code != "E126")) return File;
  return is_running ? Data : Plan;
}

std::string_view name_of(FaultKind kind) {
  switch (kind) {
    case FaultKind::Plan: return "plan";
    case FaultKind::Data: return "data";
    case FaultKind::File: return "file";
    case FaultKind::Memory: return "memory";
    case FaultKind::Body: return "body";
    case FaultKind::Cluster: return "cluster";
    case FaultKind::Strict: return "strict";
    case FaultKind::Interrupted: return "interrupted";
  }
  return {};
}

bool retry_may_help(const Diagnostic& error) {
  // An export may be late or still growing, and a disk, a machine or a cluster may recover.
  constexpr auto kPassing =
      std::to_array<std::string_view>({"E216", "E422", "E403", "E402", "E404", "E410", "E412",
                                       "E391", "E573", "E574", "E576", "E590", "E652"});
  return std::ranges::contains(kPassing, error.code);
}

}  // namespace headrace
