#include "column/serialiser.h"

#include <gtest/gtest.h>

namespace headrace {
namespace {

struct Tree {
  int value = 0;
  std::vector<std::shared_ptr<const Tree>> children;
};

struct WithDefaults {
  std::optional<char> delimiter = ',';
  std::vector<std::string> names = {"a"};
  std::variant<int, std::string> either = 1;
  std::map<std::string, double> weights = {{"a", 1}};
  bool operator==(const WithDefaults&) const = default;
};

template <class T>
T copy_of(const T& item) {
  return deserialised<T>(serialised(item));
}

TEST(Serialiser, SendsASharedObjectOnce) {
  auto tree = std::make_shared<const Tree>(Tree{-7, {nullptr}});
  for (int level = 0; level < 40; ++level)
    tree = std::make_shared<const Tree>(Tree{1, {tree, tree}});
  tree = copy_of(tree);
  for (; tree->value == 1; tree = tree->children[0])
    EXPECT_EQ(tree->children[0], tree->children[1]);
  EXPECT_EQ(tree->value, -7);
  EXPECT_EQ(tree->children.at(0), nullptr);
}

TEST(Serialiser, OverwritesDefaults) {
  const WithDefaults sent{std::nullopt, {}, "text", {{"b", -0.5}}};
  EXPECT_EQ(copy_of(sent), sent);
}

TEST(Serialiser, KeepsWhereADiagnosticPoints) {
  const Span file = Span::of_file("job.yaml", "cxl: emit x = y\n");
  const Span code = Span::embedded("emit x = y", file.part(5, 15));
  Diagnostic error = Diagnostic::error("E203", "no `y`");
  error.at(code.part(9, 10), "here").note("in this", code).help("declare it");
  EXPECT_EQ(copy_of(error).render(), error.render());
}

}  // namespace
}  // namespace headrace
