#include "api/result/gather.h"

#include "exec/in_sequence.h"

namespace headrace::api {

std::unique_ptr<Operator> make_gather(const ResultColumns& columns,
                                      std::function<void(Chunk)> take) {
  return make_in_turns([&columns, take = std::move(take)](const std::vector<Batch>& rows) -> Turn {
    return [&take, chunk = chunk_of(concat(rows), columns)]() mutable {
      if (chunk.rows > 0) take(std::move(chunk));
    };
  });
}

}  // namespace headrace::api
