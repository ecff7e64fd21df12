// A pipeline as a checked tree, for front ends that build or take one apart.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dialect/load.h"
#include "dialect/yaml.h"

namespace headrace::dialect {

/// Parses the file, and checks it against the key table.
Yaml read_document(const std::string& path, const LoadOptions& options);
/// Checks a tree that a program built against the key table.
void check_document(const Yaml& document);
/// `document` is checked. `path` gives the defaults for its name and its base folder.
Graph read_graph(const Yaml& document, const std::string& path, const LoadOptions& options,
                 std::vector<Diagnostic>& warnings);

/// Text from which `read_document` gives the same tree, whatever the environment holds.
std::string document_text(const Yaml& document);
/// For a file with comments, which is laid out by its writer: one text, on one line, as every
/// reader of YAML takes it, also between braces.
std::string scalar_text(std::string_view text);
/// Escapes each `${`, so that the environment does not change what the file says.
std::string without_variables(std::string text);

/// Whether `key` stands under `options` in the `config` of a Source, or of a Sink.
bool is_read_option(std::string_view key);
bool is_write_option(std::string_view key);
/// Whether `key` may stand in the `config` of that type of node, or under its `options`.
bool is_setting(std::string_view type, std::string_view key);

}  // namespace headrace::dialect
