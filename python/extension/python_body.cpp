// The engine's side of headrace/_bodies: it converts columns, and leaves the calling to Python.
#include "python_body.h"

#include <optional>
#include <utility>

#include "base/clock.h"
#include "base/diagnostic.h"
#include "capsules.h"
#include "held.h"
#include "interrupter.h"
#include "plan/function_body.h"
#include "plan/graph.h"
#include "records.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

nb::module_ faults_module() { return nb::module_::import_("headrace._bodies.faults"); }

std::exception_ptr as_cause(nb::object exception) {
  if (exception.is_none()) return nullptr;
  return std::make_exception_ptr(UserException(std::move(exception)));
}

/// Runs `work` with the GIL, and turns Python's exceptions into the engine's.
template <class Work>
auto in_python(const Work& work) {
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) raise_interrupted();
    const nb::object exception = nb::borrow(error.value());
    if (error.matches(faults_module().attr("BodyFault"))) {
      throw BodyError(text_of(exception), as_cause(exception.attr("__cause__")));
    }
    throw BodyError(text_of(faults_module().attr("describe")(exception)), as_cause(exception));
  }
}

nb::object setting_object(const BodySetting& setting) {
  constexpr const char* kForms[] = {"records", "batches", "groups"};
  nb::list writes;
  nb::list nullable;
  for (const Field& field : setting.writes) {
    const nb::str name(field.name.data(), field.name.size());
    writes.append(name);
    if (field.type.nullable) nullable.append(name);
  }
  return nb::module_::import_("headrace._bodies.calls")
      .attr("Setting")("form"_a = kForms[static_cast<std::size_t>(setting.form)],
                       "writes"_a = nb::tuple(writes), "nullable"_a = nb::frozenset(nullable),
                       "pure"_a = setting.pure, "processes"_a = setting.processes,
                       "now"_a = to_object(Value(setting.now)), "continues"_a = setting.continues);
}

/// Keeps Python's state for this thread, which each call would otherwise make and free. It holds
/// the GIL only as it begins and ends.
class KeptThreadState {
 public:
  KeptThreadState() : before_(PyGILState_Ensure()), state_(PyEval_SaveThread()) {}
  KeptThreadState(const KeptThreadState&) = delete;
  ~KeptThreadState() {
    PyEval_RestoreThread(state_);
    PyGILState_Release(before_);
  }

 private:
  PyGILState_STATE before_;
  PyThreadState* state_;
};

class RunningPython final : public RunningBody {
 public:
  RunningPython(const BodySetting& setting, Held runner)
      : setting_(setting),
        runner_(std::move(runner)),
        interrupter_(setting.processes == 0 ? setting.interrupted : nullptr) {}
  RunningPython(const RunningPython&) = delete;

  ~RunningPython() override {
    const nb::gil_scoped_acquire gil;
    try {
      runner_->attr("close")();
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(*runner_);
    }
  }

  BodyResult call(const BodyInput& input) override {
    const Stopwatch whole;
    BodyResult result;
    double in_runner = 0;
    double waiting = 0;
    std::optional<ArrowInput> arrow;
    if (setting_.form != BodyForm::Records) arrow = as_arrow(setting_, input);

    const Stopwatch since_asked;
    in_python([&] {
      waiting = since_asked.seconds();
      const nb::object rows = arrow ? to_pyarrow(*std::move(arrow)) : to_records(setting_, input);
      nb::list group_ends;
      for (const Row end : input.group_ends) group_ends.append(end);
      const Stopwatch running;
      const nb::object outcome = call_runner(rows, group_ends);
      in_runner = running.seconds();
      if (!is_interrupted()) read_outcome(outcome, input, result);
    });
    result.time.crossing_seconds += waiting;
    result.time.conversion_seconds += whole.seconds() - in_runner - waiting;
    return result;
  }

  std::shared_ptr<void> prepare_thread() const override {
    return std::make_shared<KeptThreadState>();
  }

 private:
  bool is_interrupted() const { return setting_.interrupted != nullptr && *setting_.interrupted; }

  nb::object call_runner(const nb::object& rows, const nb::list& group_ends) {
    const Interrupter::Exposure exposure(interrupter_);
    return runner_->attr("call")(rows, group_ends);
  }

  static nb::object to_pyarrow(ArrowInput input) {
    return nb::module_::import_("headrace._bodies.results")
        .attr("from_capsules")(to_capsule(std::move(input.schema)),
                               to_capsule(std::move(input.array)));
  }

  void read_outcome(const nb::object& outcome, const BodyInput& input, BodyResult& result) const {
    result.time = {nb::cast<std::uint64_t>(outcome.attr("calls")),
                   nb::cast<double>(outcome.attr("body_seconds")),
                   nb::cast<double>(outcome.attr("conversion_seconds")),
                   nb::cast<double>(outcome.attr("crossing_seconds"))};
    for (const nb::handle failure : outcome.attr("failures")) {
      const nb::object item = failure.attr("item");
      result.failures.push_back({item.is_none() ? kNoRow : nb::cast<Row>(item),
                                 text_of(failure.attr("message")),
                                 as_cause(failure.attr("cause"))});
      if (item.is_none()) return;
    }
    const auto values = nb::cast<nb::list>(outcome.attr("values"));
    if (setting_.form == BodyForm::Records)
      return from_tuples(setting_, values, input.rows, result);
    if (setting_.form == BodyForm::Groups) {
      Row rows = 0;
      for (const nb::handle size : outcome.attr("group_sizes")) {
        rows += nb::cast<Row>(size);
        result.group_ends.push_back(rows);
      }
      result.group_ends.resize(input.group_ends.size(), rows);
    }
    ArrowResults columns(setting_, result);
    for (const nb::handle batch : values) {
      const nb::object capsules = batch.attr("__arrow_c_array__")();
      columns.append(*from_capsule<ArrowSchema>(capsules[0]),
                     *from_capsule<ArrowArray>(capsules[1]));
    }
    columns.finish();
  }

  const BodySetting& setting_;
  Held runner_;
  Interrupter interrupter_;
};

class PythonBody final : public FunctionBody {
 public:
  explicit PythonBody(nb::object body) : body_(hold(std::move(body))) {}

  const nb::object& object() const { return *body_; }

  std::unique_ptr<RunningBody> start(const BodySetting& setting) const override {
    return in_python([&] {
      const nb::object interrupted = nb::cpp_function(
          [flag = setting.interrupted] { return flag != nullptr && flag->load(); });
      return std::make_unique<RunningPython>(
          setting, hold(body_->attr("start")(setting_object(setting), interrupted)));
    });
  }

 private:
  Held body_;
};

nb::object path_object(const std::string& path) {
  return nb::module_::import_("os").attr("fsdecode")(nb::bytes(path.data(), path.size()));
}

}  // namespace

std::shared_ptr<const FunctionBody> make_python_body(nb::object body) {
  return std::make_shared<PythonBody>(std::move(body));
}

std::shared_ptr<const FunctionBody> named_python_body(const FunctionSpec& spec,
                                                      const std::string& base_dir) {
  const nb::gil_scoped_acquire gil;
  nb::list folders;
  folders.append(path_object(spec.folder));
  folders.append(path_object(base_dir));
  return make_python_body(nb::module_::import_("headrace._bodies.body")
                              .attr("named_body")(spec.function.text.c_str(), folders));
}

nb::object python_object_of(const FunctionBody& body) {
  const auto* const own = dynamic_cast<const PythonBody*>(&body);
  return own != nullptr ? own->object() : nb::none();
}

}  // namespace headrace::python
