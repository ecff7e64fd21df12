#pragma once

#include "plan/step.h"

namespace headrace {

class FunctionBody;

/// Hands each batch to a function body and adds the columns that it returns.
struct Call final : Operation {
  std::shared_ptr<const FunctionBody> body;
  std::vector<ColumnId> reads;
  std::vector<Field> writes;
  /// The author has not said what it reads: it takes whole records and makes new ones.
  bool opaque = false;
  bool pure = false;

  ColumnSet written() const;

  std::string describe(const ColumnCatalog& columns) const override;
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool keep_failures) override;
};

}  // namespace headrace
