#include "cluster/graph_bytes.h"

#include "cluster/wire.h"

namespace headrace::cluster {

std::string encode_graph(const SentGraph& sent) { return serialised(sent); }

SentGraph decode_graph(std::string_view bytes) { return deserialised<SentGraph>(bytes); }

}  // namespace headrace::cluster
