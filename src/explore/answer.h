// What a worker does: load, plan and run for one question of the page.
#pragma once

#include <map>
#include <string>

namespace headrace::explore {

struct Subject;

struct Question {
  /// "play", "plan", "measure" or "peek".
  std::string verb;
  std::string sample_folder;
  /// The page's JSON, unchecked.
  std::string body;
};

struct Answer {
  /// The files that define the opened pipeline, each with its `stamp_of` from before it was read.
  std::map<std::string, std::string> definitions;
  /// For the page. A fault is among its diagnostics.
  std::string json;
};

/// Sets the process's AccessGuard, and may change its working folder. Writes no output.
Answer answer(const Subject& subject, const Question& question);

/// It changes when the file is saved, replaced or removed.
std::string stamp_of(const std::string& path);

}  // namespace headrace::explore
