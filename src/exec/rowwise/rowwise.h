// The operators that keep nothing from one batch to the next.
#pragma once

#include <memory>

#include "exec/operator.h"

namespace headrace {

class Run;
struct Step;

std::unique_ptr<Operator> make_compute(Run& run, const Step& step);
std::unique_ptr<Operator> make_merge(Run& run, const Step& step);
std::unique_ptr<Operator> make_number(Run& run, const Step& step);
std::unique_ptr<Operator> make_synthesize(Run& run, const Step& step);

/// A consumer that calls `function(batch)`.
template <class Function>
std::unique_ptr<Consumer> for_each_batch(Function function) {
  class Caller final : public Consumer {
   public:
    explicit Caller(Function function) : function_(std::move(function)) {}
    void push(Batch batch) override { function_(std::move(batch)); }

   private:
    Function function_;
  };
  return std::make_unique<Caller>(std::move(function));
}

}  // namespace headrace
