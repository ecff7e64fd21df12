#include <gtest/gtest.h>

#include <string>

#include "format/json/tree.h"

namespace headrace {
namespace {

TEST(JsonTree, TextThatIsCutShortIsRefusedWhateverByteFollowsIt) {
  for (const Text whole : {R"({"a":[{"b":[[1],{}]},{"c":{"d":{}}}],"e":{"f":["g"]}})",
                           R"([[[1],[2]],{"a":[[],{"b":{"c":[null]}}]},[{}]])"}) {
    for (std::size_t size = 1; size <= whole.size(); ++size) {
      for (const char next : Text(",:]}[{\"1t \n")) {
        const std::string padded = std::string(whole.substr(0, size)) + std::string(kPadding, next);
        TextArena arena;
        json::TreeParser parser(arena);
        EXPECT_EQ(parser.parse({padded.data(), size}).has_value(), size == whole.size()) << padded;
      }
    }
  }
}

}  // namespace
}  // namespace headrace
