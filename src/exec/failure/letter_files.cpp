#include "exec/failure/letter_files.h"

#include <xxhash.h>

#include <algorithm>
#include <set>

#include "base/paths.h"
#include "base/uuid.h"
#include "column/codec.h"
#include "column/print.h"
#include "exec/failure/rejections.h"
#include "exec/memory_shares.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"
#include "exec/sink/output_file.h"
#include "exec/sort/sorter.h"
#include "exec/source/findings.h"
#include "exec/worker.h"

namespace headrace {
namespace {

/// One dead-letter file.
struct Destination {
  std::string path;
  std::uint64_t letters = 0;
  std::vector<std::string> columns;
  /// For each rejecting step and each of `columns`, which of the step's cells goes there.
  std::map<StepId, std::vector<std::optional<std::size_t>>> layouts;
  std::unique_ptr<StagedFile> staged;
  std::unique_ptr<ArchiveWriter> archive;
  std::uint64_t size = 0;

  /// Gives the bytes their place at the end of the file.
  Extent place(std::string_view bytes) {
    if (!archive) return {staged.get(), std::exchange(size, size + bytes.size()), bytes};
    archive->add(bytes);
    return {.blocks = &archive->blocks()};
  }
};

/// Rows of one layout keep their columns' sequence. Several layouts give the alphabetical union.
void lay_out(const Plan& plan, Destination& destination) {
  std::set<std::vector<std::string>> layouts;
  std::set<std::string> all;
  for (const auto& [step, places] : destination.layouts) {
    const std::vector<std::string> names = Schema{plan.steps[step].failure.row}.names();
    all.insert(names.begin(), names.end());
    layouts.insert(names);
  }
  destination.columns =
      layouts.size() == 1 ? *layouts.begin() : std::vector(all.begin(), all.end());
  for (auto& [step, places] : destination.layouts) {
    const std::vector<Field> row = plan.steps[step].failure.row;
    for (const std::string& name : destination.columns) {
      const auto found = std::ranges::find(row, name, &Field::name);
      places.emplace_back();
      if (found != row.end()) places.back() = found - row.begin();
    }
  }
}

void append_cell(std::string_view text, ByteWriter& out) {
  out.append(',');
  append_csv_cell(text, ',', out);
}

std::string header_of(const DeadLetterSettings& settings, std::span<const std::string> columns) {
  ByteWriter out;
  out.append(
      "_cxl_dlq_id,_cxl_dlq_timestamp,_cxl_dlq_source_file,_cxl_dlq_source_name,"
      "_cxl_dlq_source_row,_cxl_dlq_triggering_field,_cxl_dlq_triggering_value,");
  if (settings.include_reason) out.append("_cxl_dlq_error_category,_cxl_dlq_error_detail,");
  out.append("_cxl_dlq_stage,_cxl_dlq_route,_cxl_dlq_trigger");
  for (const std::string& name : columns) append_cell(name, out);
  out.append('\n');
  return std::string(out.view());
}

/// A run with the same clock and batch id gives the same ids. By default the batch id is random.
UuidSeries letter_ids(const Plan& plan) {
  const std::string run = plan.settings.name + '\0' + plan.batch_id;
  const std::int64_t millis = (plan.now.seconds * 1000) + (plan.now.nanos / 1'000'000);
  const XXH128_hash_t hash = XXH3_128bits_withSeed(run.data(), run.size(), millis);
  return {static_cast<std::uint64_t>(std::max<std::int64_t>(millis, 0)), {hash.high64, hash.low64}};
}

/// The text of a piece's letters. Each line starts with a gap for its id, which is not known yet.
struct LetterPiece : PieceState {
  struct Line {
    std::size_t destination;
    std::size_t start;
  };

  std::vector<Line> lines;
  std::map<std::size_t, ByteWriter> texts;  ///< By destination.
  std::vector<Extent> unwritten;
};

/// Takes the letters in their final sequence.
class LetterWriter final : public OrderedOperator<LetterPiece> {
 public:
  LetterWriter(Run& run, const LetterPile& letters)
      : run_(run),
        plan_(run.plan()),
        timestamp_(to_text(Value(plan_.now)) + "Z"),
        ids_(letter_ids(plan_)) {
    const DeadLetterSettings& settings = plan_.settings.errors.dead_letters;
    destination_for(*settings.path);
    by_source_.resize(plan_.nodes.size());
    for (const DeadLetterSettings::ForSource& each : settings.per_source) {
      if (!each.path) continue;
      const auto node = std::ranges::find(plan_.nodes, each.source.text, &PlannedNode::name);
      by_source_[node - plan_.nodes.begin()] = destination_for(*each.path);
    }
    for (const auto& [key, count] : letters.counts) {
      Destination& destination = destinations_[key.first ? by_source_[*key.first] : 0];
      destination.letters += count;
      destination.layouts[key.second];
    }
    for (Destination& destination : destinations_) open(destination);

    // A row's number keeps counting from one file of a Source to the next.
    for (std::size_t file = 0; file < plan_.files.size(); ++file) {
      const bool follows = file > 0 && plan_.files[file - 1].source == plan_.files[file].source;
      rows_before_.push_back(follows ? rows_before_.back() + run.sources().rows(file - 1) : 0);
    }
  }

  void close() {
    for (Destination& destination : destinations_) {
      if (destination.archive) destination.archive->end();
      if (destination.staged)
        run_.publisher().close(std::move(destination.staged), destination.letters);
    }
  }

 private:
  void add(LetterPiece& piece, Batch batch) override {
    for (Row row = 0; row < batch.size(); ++row) append(piece, batch, row);
  }

  void in_order(LetterPiece& piece) override {
    for (const auto [destination, start] : piece.lines)
      ids_.print(piece.texts[destination].data() + start, next_id_++);
    for (const auto& [destination, text] : piece.texts)
      piece.unwritten.push_back(destinations_[destination].place(text.view()));
  }

  void emit(LetterPiece& piece) override {
    for (const Extent& extent : std::exchange(piece.unwritten, {})) extent.write();
    piece.lines.clear();
    piece.texts.clear();
  }

  std::size_t destination_for(const Name& written) {
    const std::string path = path_in(plan_.settings.base_dir, written.text);
    const auto found = std::ranges::find(destinations_, path, &Destination::path);
    if (found != destinations_.end()) return found - destinations_.begin();
    destinations_.emplace_back().path = path;
    return destinations_.size() - 1;
  }

  void open(Destination& destination) {
    lay_out(plan_, destination);
    // No later run reads those rows again, so none may replace their letters.
    const bool keeps_earlier = plan_.settings.errors.dead_letters.keeps_earlier;
    if (destination.letters == 0) {
      if (!keeps_earlier) run_.publisher().retire(destination.path);
      return;
    }
    destination.staged = run_.publisher().stage(
        {.path = destination.path,
         .if_exists = keeps_earlier ? IfExists::UniqueSuffix : IfExists::Overwrite,
         .dead_letters = true});
    if (const Compression kind = compression_of(destination.path); kind != Compression::None) {
      destination.archive = std::make_unique<ArchiveWriter>(kind, *destination.staged);
    }
    destination.place(header_of(plan_.settings.errors.dead_letters, destination.columns)).write();
  }

  void append(LetterPiece& piece, const Batch& batch, Row row) const {
    const Column& origins = batch[letter::kOrigin];
    const bool is_merged = origins.is_null(row);
    const Origin origin =
        is_merged ? Origin{} : Origin::unpack(origins.values<std::int64_t>()[row]);
    const std::size_t destination = is_merged ? 0 : by_source_[plan_.files[origin.file].source];
    ByteWriter& out = piece.texts[destination];
    piece.lines.push_back({destination, out.size()});
    out.commit(out.reserve(UuidSeries::kLength) + UuidSeries::kLength);
    append_cell(timestamp_, out);
    if (is_merged) {
      out.append(",<merged>,<merged>,");
    } else {
      const PlannedFile& file = plan_.files[origin.file];
      append_cell(file.input.name, out);
      append_cell(plan_.nodes[file.source].name, out);
      append_cell(std::to_string(rows_before_[origin.file] + origin.row), out);
    }
    out.append(',');
    out.append(batch[letter::kFacts].values<Text>()[row]);

    thread_local std::vector<std::string_view> cells;
    cells.clear();
    const Text packed = batch[letter::kCells].values<Text>()[row];
    for (const char* in = packed.data(); in != packed.data() + packed.size();)
      cells.push_back(decode_text(in));
    const auto step = static_cast<StepId>(batch[letter::kStep].values<std::int64_t>()[row]);
    for (const auto& place : destinations_[destination].layouts.at(step)) {
      append_cell(place ? cells[*place] : "", out);
    }
    out.append('\n');
  }

  Run& run_;
  const Plan& plan_;
  std::string timestamp_;
  std::vector<Destination> destinations_;  // The first is the pipeline's own.
  std::vector<std::size_t> by_source_;
  std::vector<std::uint64_t> rows_before_;

  UuidSeries ids_;
  std::uint64_t next_id_ = 0;
};

}  // namespace

void write_letter_files(Run& run, const LetterPile& letters) {
  LetterWriter writer(run, letters);
  MemoryAccount memory(memory_for_rows(run.plan(), run.options()), run.options().force_spill);
  SorterOptions options;
  for (const ColumnId id : letter::kOrder) options.keys.push_back({id});
  const auto sorter = make_sorter(run, memory, std::move(options));
  run.outlet_into(*sorter)->drain(numbered_pieces(
      letters.batches.size(), [&](std::size_t index, Worker& /*worker*/, Receiver& out) {
        out.push(run.rejections().store().take(letters.batches[index]));
      }));
  sorter->end_input(0);
  sorter->finish(*run.outlet_into(writer));
  writer.close();
}

}  // namespace headrace
