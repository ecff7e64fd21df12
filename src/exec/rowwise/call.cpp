#include "plan/steps/call.h"

#include <algorithm>

#include "exec/rowwise/rowwise.h"
#include "exec/run.h"
#include "plan/function_body.h"

namespace headrace {
namespace {

class CallOperator final : public Operator {
 public:
  CallOperator(const Run& run, const Step& step) : node_(run.node(step)), call_(*step.as<Call>()) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& /*worker*/,
                                     Receiver& next) override {
    return for_each_batch([this, &next](Batch batch) {
      const std::vector<Column> results = call_body(batch);
      if (results.size() != call_.writes.size()) {
        fail(formatted("it gave {}, but declares {}", counted(results.size(), "column"),
                       call_.writes.size()));
      }
      for (std::size_t i = 0; i < results.size(); ++i) {
        check_result(call_.writes[i], results[i], batch.size());
        batch.set(call_.writes[i].id, results[i]);
      }
      next.push(std::move(batch));
    });
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    Diagnostic::error("", formatted("the body of `{}` failed: {}", node_.name, cause))
        .at(node_.span)
        .exits(ExitCode::Data)
        .raise();
  }

  std::vector<Column> call_body(const Batch& batch) const {
    try {
      return call_.body->call(batch.columns(call_.reads), batch.size());
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      fail(printable(error.what(), 2000));
    }
  }

  void check_result(const Field& field, const Column& result, std::size_t rows) const {
    if (result.size() != rows) {
      fail(formatted("it gave {} of `{}` for {}", counted(result.size(), "value"), field.name,
                     counted(rows, "row")));
    }
    const bool has_null = result.null_mask() != nullptr &&
                          std::ranges::contains(std::span(result.null_mask(), rows), 1);
    if (result.kind() != field.type.kind || (has_null && !field.type.nullable)) {
      fail(formatted("it gave `{}` as {}, but declares {}", field.name,
                     type_name({result.kind(), has_null}), type_name(field.type)));
    }
  }

  const PlannedNode& node_;
  const Call& call_;
};

}  // namespace

std::unique_ptr<Operator> make_call(Run& run, const Step& step) {
  return std::make_unique<CallOperator>(run, step);
}

}  // namespace headrace
