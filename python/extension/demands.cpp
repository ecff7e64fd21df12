// The demanding calls, and their results as capsules of the Arrow C stream interface.
#include <cerrno>
#include <memory>
#include <mutex>

#include "capsules.h"
#include "headrace/pipeline.h"
#include "session.h"

namespace headrace::python {
namespace {

using api::Frame;
using api::Pipeline;
using Stream = arrow_c::Owned<ArrowArrayStream>;

api::Result<Stream> stream_of(api::Table table) {
  Stream stream;
  return std::move(table).export_to(stream.get()).transform([&] { return std::move(stream); });
}

nb::object collect(const Frame& frame, nb::handle options) {
  Session session(options);
  return to_capsule(
      session.call([&] { return frame.collect(session.options()).and_then(stream_of); }));
}

std::uint64_t count(const Frame& frame, nb::handle options) {
  Session session(options);
  return session.call([&] { return frame.count(session.options()); });
}

nb::tuple peek(const Frame& frame, std::uint64_t rows, nb::handle options) {
  Session session(options);
  const api::Preview preview = session.call([&] { return frame.peek(rows, session.options()); });
  const std::vector<std::string>& partial = preview.partial_steps;
  return nb::make_tuple(to_python(preview.columns),
                        to_python(api::List(preview.rows.begin(), preview.rows.end())),
                        preview.is_cut, to_python(api::List(partial.begin(), partial.end())));
}

nb::dict files_to_python(const std::vector<api::Summary::File>& files) {
  const nb::dict rows;
  for (const auto& file : files) rows[to_python(std::string_view(file.path))] = file.rows;
  return rows;
}

nb::tuple run(const Pipeline& pipeline, nb::handle options) {
  Session session(options);
  const api::Summary done = session.call([&] { return pipeline.run(session.options()); });
  return nb::make_tuple(files_to_python(done.outputs), done.rows_read, done.bytes_read,
                        done.bytes_spilled, done.dead_letters,
                        files_to_python(done.dead_letter_files), done.seconds);
}

template <class Job>
nb::str explain(const Job& job, nb::handle format, bool analyze, nb::handle options) {
  Session session(options);
  const api::ExplainRequest request{text_from(format), analyze};
  const std::string text = session.call([&] { return job.explain(request, session.options()); });
  return to_python(std::string_view(text));
}

template <class Job>
nb::str to_yaml(const Job& job, bool relative_paths, nb::handle error_handling) {
  const std::string text = unwrapped(job.to_yaml({relative_paths, settings_from(error_handling)}));
  return to_python(std::string_view(text));
}

/// A run whose batches Python takes, either one at a time or as a stream for another library.
class Batches {
 public:
  Batches(const Frame& frame, nb::handle options) : session_(options) {
    run_->reader = session_.call([&] { return frame.iter_batches(session_.options()); });
    session_.set_closer([run = run_] { run->close(); });
  }
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;
  ~Batches() { close(); }

  /// A stream of one batch, or None.
  nb::object next() {
    Stream stream = session_.call([&]() -> api::Result<Stream> {
      if (!run_->reader) return Stream();
      return run_->reader->next().and_then([](std::optional<api::Table> table) {
        return table ? stream_of(*std::move(table)) : Stream();
      });
    });
    return stream ? to_capsule(std::move(stream)) : nb::none();
  }

  void close() {
    // A body may need the GIL to finish.
    const nb::gil_scoped_release released;
    run_->close();
  }

  static nb::object as_stream(const Frame& frame, nb::handle options) {
    auto batches = std::make_unique<Batches>(frame, options);
    (*std::move(batches->run_->reader)).export_to(batches->run_->stream.get());
    Stream outer;
    *outer.get() = {
        .get_schema = forward<&ArrowArrayStream::get_schema, ArrowSchema>,
        .get_next = forward<&ArrowArrayStream::get_next, ArrowArray>,
        .get_last_error = [](ArrowArrayStream* self) { return behind(self).error_.c_str(); },
        .release = release,
        .private_data = batches.release()};
    return to_capsule(std::move(outer));
  }

 private:
  struct Run {
    void close() {
      std::call_once(closing, [&] {
        reader.reset();
        stream = {};
      });
    }

    std::optional<api::BatchReader> reader;
    Stream stream;
    std::once_flag closing;
  };

  static Batches& behind(ArrowArrayStream* outer) {
    return *static_cast<Batches*>(outer->private_data);
  }

  /// The other library may call from any thread, with the GIL or without.
  template <auto kGet, class Out>
  static int forward(ArrowArrayStream* outer, Out* out) {
    Batches& self = behind(outer);
    ArrowArrayStream* const inner = self.run_->stream.get();
    self.error_ = "the interpreter is ending";
    if (inner->release == nullptr) return ECANCELED;
    const nb::gil_scoped_acquire held;
    int status = EBUSY;
    try {
      self.session_.released([&] { status = (inner->*kGet)(inner, out); });
      if (status != 0) self.error_ = inner->get_last_error(inner);
      self.session_.raise_pending();
      return status;
    } catch (const nb::python_error& raised) {
      self.error_ = nb::repr(raised.value()).c_str();
      // No exception can pass the other library, so Ctrl-C comes again once that has returned.
      if (raised.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    } catch (const std::exception& raised) {
      self.error_ = raised.what();
    }
    if (status == 0 && out->release != nullptr) out->release(out);
    return ECANCELED;
  }

  static void release(ArrowArrayStream* outer) {
    outer->release = nullptr;
    // The run has been ended by then, and the rest goes with the process.
    if (Py_IsInitialized() == 0) return;
    const nb::gil_scoped_acquire held;
    delete &behind(outer);
  }

  Session session_;
  std::shared_ptr<Run> run_ = std::make_shared<Run>();
  std::string error_;
};

}  // namespace

void bind_demands(nb::module_& module) {
  module.def("collect", collect);
  module.def("count", count);
  module.def("peek", peek);
  module.def("run", run);
  module.def("stream", Batches::as_stream);
  module.def("explain", explain<Frame>);
  module.def("explain", explain<Pipeline>);
  module.def("to_yaml", to_yaml<Frame>);
  module.def("to_yaml", to_yaml<Pipeline>);
  nb::class_<Batches>(module, "Batches")
      .def(nb::init<const Frame&, nb::handle>())
      .def("next", &Batches::next)
      .def("close", &Batches::close);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(Session::end_all));
  // Frames that a program's globals or tracebacks hold may well outlast the module.
  nb::set_leak_warnings(false);
}

}  // namespace headrace::python
