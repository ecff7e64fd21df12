#include "api/result/gather.h"

#include "exec/in_sequence.h"
#include "exec/source/undeclared_names.h"
#include "exec/task_share.h"

namespace headrace::api {

std::unique_ptr<Operator> make_gather(Run& run, const ResultColumns& columns,
                                      const std::function<void(Chunk)>& take) {
  const auto prepare = [&columns, take](const std::vector<Batch>& rows) -> Turn {
    return [&take, chunk = chunk_of(concat(rows), columns)]() mutable {
      if (chunk.rows > 0) take(std::move(chunk));
    };
  };
  return make_in_turns(prepare, [&run, &columns, take] { take(empty_chunk(run, columns)); });
}

Chunk empty_chunk(Run& run, const ResultColumns& columns) {
  Chunk chunk;
  for (std::string& name : undeclared_names(whole_plan(run), columns.extras_from, &run.sources())) {
    chunk.undeclared.emplace_back(std::move(name), Column::nulls(Kind::String, 0));
  }
  return chunk;
}

}  // namespace headrace::api
