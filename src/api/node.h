// A frame is a graph of the dialect's own nodes, held as the data that YAML would give. So every
// front end is checked by one key table and planned alike, and a job can travel as text.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "api/values.h"
#include "headrace/error.h"
#include "plan/bind/bind_graph.h"

namespace headrace {
class FunctionBody;
class MemoryTable;
}  // namespace headrace

namespace headrace::api {

struct FrameNode;
using NodePtr = std::shared_ptr<const FrameNode>;

/// What a loaded pipeline says outside its nodes. It holds for every frame made from them.
struct Preamble {
  Yaml document;  ///< Without `nodes`.
  std::string base_dir;
  std::string path = {};  ///< Of the pipeline's file.
};

struct FramePort {
  std::string name;
  RowShape shape;
};

/// One output of a node.
struct Outflow {
  NodePtr node;
  std::string port;

  /// Raises if the node has several outputs, and `port` names none.
  const FramePort& rows() const;
  const Schema& schema() const { return rows().shape.schema; }
};

struct NodeInput {
  Outflow from;
  /// The name under which a Combine or a composition reads it.
  std::string qualifier;
};

/// Immutable once it is checked.
struct FrameNode {
  /// Nodes stand in a job in this sequence. Copies that only differ in name share it.
  std::uint64_t sequence = 0;
  /// The nodes on the longest way back to a source.
  std::size_t depth = 1;
  /// A job adds a number to a name that several nodes have.
  std::string name;
  bool is_named = false;
  /// All but its name and its inputs.
  Yaml entry;
  std::vector<NodeInput> inputs;
  /// Where its relative paths start. Absolute.
  std::string base_dir;
  std::shared_ptr<const Preamble> preamble;

  Place described_at;
  /// Whether its spans point into a YAML file. Otherwise they only stand for `described_at`.
  bool is_loaded = false;
  /// For a source whose schema was inferred, from so many rows.
  std::uint64_t inferred_from = 0;

  std::shared_ptr<const FunctionBody> body;
  std::shared_ptr<const MemoryTable> table;

  std::vector<FramePort> ports;
  /// For a Sink, the `select` or `drop` and `rename` of a Transform that gives the same columns.
  Map written_columns;

  const std::string& type() const { return entry["type"].text; }
};

struct FrameState {
  Result<Outflow> rows;
};

struct PipelineState {
  Result<std::vector<NodePtr>> nodes;  ///< Its Sinks, and for a loaded one all the others too.
};

}  // namespace headrace::api
