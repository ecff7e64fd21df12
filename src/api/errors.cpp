#include "api/errors.h"

#include <algorithm>
#include <new>

#include "cxl/syntax/printer.h"
#include "plan/explain/codes.h"

namespace headrace::api {
namespace {

Error::Kind kind_of(const Diagnostic& diagnostic, Phase phase) {
  using enum Error::Kind;
  if (diagnostic.severity == Diagnostic::Severity::Warning) return Warning;
  switch (fault_kind(diagnostic, phase == Phase::Running)) {
    case FaultKind::Plan: return Plan;
    case FaultKind::Data: return Data;
    case FaultKind::Strict: return phase == Phase::Running ? Data : Plan;
    case FaultKind::File:
    case FaultKind::Cluster: return File;
    case FaultKind::Memory: return Memory;
    case FaultKind::Body: return Body;
    case FaultKind::Interrupted: return Interrupted;
  }
  return Plan;
}

/// The start of advice that is worded for the command line or YAML, and what frames say instead.
constexpr std::pair<std::string_view, std::string_view> kAdvice[] = {
    {"to see the rows that reach it", "to see the rows that reach it, call `head` on its input"},
    {"to set such rows aside",
     R"(to set such rows aside and go on, give the demand `error_handling`, such as )"
     R"({"strategy": "continue", "dlq": {"path": "rejected.csv"}})"},
};

void adapt_advice(const FrameNode& node, Phase phase, Diagnostic& diagnostic) {
  for (std::string& help : diagnostic.helps) {
    for (const auto& [start, advice] : kAdvice) {
      if (help.starts_with(start) && !node.is_loaded) help = advice;
    }
  }
  if (node.inferred_from == 0 || phase != Phase::Running ||
      diagnostic.severity != Diagnostic::Severity::Error || diagnostic.code == "E366") {
    return;
  }
  // Inference chose `reject`, not the author.
  std::erase_if(diagnostic.helps,
                [](const std::string& help) { return help.contains("in place of `reject`"); });
  diagnostic.helps.insert(
      diagnostic.helps.begin(),
      formatted("the columns were inferred from the first {}: declare them with `schema=`, or "
                "single ones with `schema_overrides=`",
                counted(node.inferred_from, "row")));
}

std::string place_text(const Place& place) {
  return formatted("{}:{}", printable(place.file, 1000), place.line);
}

}  // namespace

const ErrorTranslator::Named* ErrorTranslator::owner_of(const Span& span) const {
  if (!span) return nullptr;
  const Span place = span.in_file();
  const Named* owner = nullptr;
  std::size_t owner_begin = 0;
  for (const Named& each : nodes_) {
    const Span start = each.second->entry.span.in_file();
    if (start.source != place.source || start.begin > place.begin) continue;
    if (owner != nullptr && start.begin < owner_begin) continue;
    owner = &each;
    owner_begin = start.begin;
  }
  return owner;
}

/// The program's own source is not at hand, so a message quotes the CXL that a call was given, or
/// prints the tree that it built.
Span ErrorTranslator::shown(const Span& span) const {
  if (!span || !span.in_file().source->text.empty()) return span;
  if (!span.source->text.empty()) {
    return Span::of_file("CXL", span.source->text).part(span.begin, span.end);
  }
  const Named* const owner = owner_of(span);
  if (owner == nullptr || span.begin == 0) return {};
  return Span::of_file("CXL", to_text(*owner->second->trees->at(span.begin - 1)));
}

const ErrorTranslator::Named* ErrorTranslator::blamed_for(const Diagnostic& diagnostic) const {
  if (const Named* owner = owner_of(diagnostic.span)) return owner;
  if (blames_first_) return &nodes_.front();
  const auto is_subject = [&](const Named& each) {
    return diagnostic.message.starts_with(formatted("`{}`", each.first)) ||
           diagnostic.message.starts_with(formatted("`{}.", each.first));
  };
  auto subject = std::ranges::find_if(nodes_, is_subject);
  std::size_t longest = 0;
  for (const auto& [file, node] : files_) {
    const bool is_named = subject != nodes_.end() && longest == 0;
    if (is_named || file.size() <= longest || !diagnostic.message.contains(file)) continue;
    subject = std::ranges::find(nodes_, node, &Named::first);
    longest = file.size();
  }
  return subject == nodes_.end() ? nullptr : &*subject;
}

Error ErrorTranslator::to_error(Diagnostic diagnostic, Phase phase) const {
  Error error{
      .kind = kind_of(diagnostic, phase), .code = diagnostic.code, .message = diagnostic.message};
  std::string where;
  if (const Named* blamed = blamed_for(diagnostic)) {
    const FrameNode& node = *blamed->second;
    error.step = blamed->first;
    error.place = node.described_at;
    where = formatted("  in step `{}`", printable(error.step));
    if (!error.place.file.empty()) {
      where +=
          formatted(", {} at {}", node.is_loaded ? "loaded" : "described", place_text(error.place));
    }
    where += '\n';
    adapt_advice(node, phase, diagnostic);
  }
  for (Diagnostic::Note& note : diagnostic.notes) {
    const Named* const owner = owner_of(note.span);
    if (owner != nullptr && !owner->second->is_loaded && owner->first != error.step) {
      note.text += formatted(" ({})", place_text(owner->second->described_at));
    }
    note.span = shown(note.span);
  }
  diagnostic.span = shown(diagnostic.span);
  if (!diagnostic.span && !diagnostic.label.empty()) diagnostic.note(diagnostic.label);

  const std::string lines = diagnostic.render();
  const std::size_t start = lines.find(": ") + 2;
  const std::size_t end = lines.find('\n');
  error.text = lines.substr(start, end - start) + formatted(" [{}]\n", error.code) + where +
               lines.substr(end + 1);
  error.text.pop_back();
  return error;
}

Error ErrorTranslator::current_error(Phase phase) const {
  try {
    throw;
  } catch (const Failed& failed) {
    return failed.error;
  } catch (const headrace::Error& raised) {
    Error error = to_error(raised.diagnostic(), phase);
    const auto* const nested = dynamic_cast<const std::nested_exception*>(&raised);
    if (nested != nullptr && nested->nested_ptr()) {
      error.kind = Error::Kind::Body;
      error.cause = nested->nested_ptr();
    }
    return error;
  } catch (const std::bad_alloc&) {
    return to_error(current_diagnostic(), phase);
  } catch (const std::exception&) {
    Error error = to_error(current_diagnostic(), phase);
    error.cause = std::current_exception();
    return error;
  }
}

}  // namespace headrace::api
