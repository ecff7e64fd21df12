#include "plan/estimate/survey.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory_resource>
#include <ranges>
#include <unordered_map>

#include "base/strings.h"
#include "column/decimal.h"
#include "cxl/evaluate.h"
#include "plan/estimate/read_sample.h"
#include "plan/plan.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

using Answer = std::vector<double>;

/// Keeps planning quick however large the job is.
constexpr std::size_t kMaxQuestions = 256;

/// From 0 to 1, by the seed and the question.
std::optional<double> forced_draw(const std::string& question) {
  static const char* const seed = std::getenv("HEADRACE_FORCE_ESTIMATES");
  if (seed == nullptr) return std::nullopt;
  constexpr std::size_t kSteps = 1000;
  return static_cast<double>(std::hash<std::string>()(question + seed) % kSteps) / kSteps;
}

const Answer& answer(Survey& survey, const Step& read, std::string_view topic,
                     const std::function<Answer()>& measure, Answer (*make_up)(double)) {
  static const Answer none;
  // Two reads of one Source may skip different files.
  std::size_t skipped = 0;
  for (const std::size_t file : read.as<Read>()->skipped_files) skipped = (skipped * 31) + file + 1;
  const std::string question = formatted("{} {} {}", read.node, skipped, topic);
  if (const auto known = survey.answers.find(question); known != survey.answers.end())
    return known->second;
  if (survey.is_closed || survey.answers.size() == kMaxQuestions) return none;
  const std::optional<double> draw = forced_draw(question);
  return survey.answers[question] = draw ? make_up(*draw) : measure();
}

/// One for each value that is not null. Equal values have the same, and others hardly ever.
std::vector<std::size_t> fingerprints(const Column& column) {
  std::vector<std::size_t> prints;
  visit_kind(column.kind(), [&]<class T>(std::type_identity<T>) {
    for (std::size_t row = 0; row < column.size(); ++row) {
      if (column.is_null(row)) continue;
      const T& value = column.values<T>()[row];
      if constexpr (std::is_same_v<T, Date>) {
        prints.push_back(value.days);
      } else if constexpr (std::is_same_v<T, DateTime>) {
        prints.push_back((static_cast<std::size_t>(value.seconds) << 30) + value.nanos);
      } else if constexpr (std::is_same_v<T, Decimal>) {
        prints.push_back(std::hash<double>()(decimal::to_float(value)));
      } else if constexpr (!std::is_same_v<T, Value>) {
        prints.push_back(std::hash<T>()(value));
      }
    }
  });
  return prints;
}

/// Chao's estimate, from how many values the sample has once and twice. The sample is made of runs
/// of rows, so equal neighbours count as one.
Answer count_values(const std::vector<std::size_t>& prints, const ReadSample& sample) {
  struct Seen {
    double runs = 0;
    double rows = 0;
  };
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<std::size_t, Seen> seen(prints.size(), &memory);
  double runs = 0;
  for (std::size_t i = 0; i < prints.size(); ++i) {
    const double starts = i == 0 || prints[i] != prints[i - 1] ? 1 : 0;
    Seen& value = seen[prints[i]];
    value = {value.runs + starts, value.rows + 1};
    runs += starts;
  }
  constexpr double kCommonRuns = 16;
  const auto sampled = static_cast<double>(sample.rows.size());
  double once = 0;
  double twice = 0;
  double top = 0;
  for (const auto& [print, value] : seen) {
    once += value.runs == 1 ? 1 : 0;
    twice += value.runs == 2 ? 1 : 0;
    if (value.runs >= kCommonRuns) top = std::max(top, value.rows / sampled);
  }
  const auto found = static_cast<double>(seen.size());
  const double all_runs = std::max(runs * sample.total_rows / sampled, found);
  double distinct = once == found ? all_runs : found + (once * (once - 1) / (2 * (twice + 1)));
  distinct = std::min(distinct, sample.total_rows <= sampled ? found : all_runs);
  return {std::max(distinct, 1.0), top};
}

/// The rows, and then the range of each field, or 0.
const Answer& extent_of(Survey& survey, const Plan& plan, const Step& step) {
  const Read& read = *step.as<Read>();
  const auto measure = [&] {
    SampleRequest request{.takes_rows = false};
    for (const auto& [field, is_operand] : std::views::zip(read.fields, read.operands)) {
      if (is_operand && (field.type.kind == Kind::Int || field.type.kind == Kind::Date))
        request.columns.insert(field.id);
    }
    const std::optional<ReadSample> sample = draw_sample(plan, read, request);
    if (!sample) return Answer{};
    Answer extent = {sample->total_rows};
    extent.append_range(sample->ranges);
    return extent;
  };
  return answer(survey, step, "rows", measure,
                [](double draw) { return Answer{std::pow(10, 2 + (6 * draw))}; });
}

}  // namespace

std::optional<double> Survey::rows(const Plan& plan, const Step& read) {
  const Answer& extent = extent_of(*this, plan, read);
  return extent.empty() ? std::nullopt : std::optional(extent[0]);
}

std::optional<double> Survey::range(const Plan& plan, const Step& read, const cxl::Expr& column) {
  const Answer& extent = extent_of(*this, plan, read);
  const std::vector<Field>& fields = read.as<Read>()->fields;
  const std::size_t place =
      1 + (std::ranges::find(fields, column.column, &Field::id) - fields.begin());
  const bool is_known = column.op == cxl::Op::Column && place < extent.size() && extent[place] > 0;
  return is_known ? std::optional(extent[place]) : std::nullopt;
}

std::optional<double> Survey::share(const Plan& plan, const Step& read,
                                    std::span<const cxl::ExprPtr> conditions) {
  SampleRequest request{.conditions = conditions};
  std::string topic = "share";
  for (const cxl::ExprPtr& condition : conditions) {
    request.columns.insert(cxl::columns_read(*condition));
    topic += " " + cxl::to_text(*condition, plan.columns);
  }
  const auto measure = [&] {
    const std::optional<ReadSample> sample = draw_sample(plan, *read.as<Read>(), request);
    if (!sample) return Answer{};
    Batch rows = sample->rows;
    for (const cxl::ExprPtr& condition : conditions) {
      RowFailures ignored;
      if (!rows.empty()) rows = rows.select(cxl::select(*condition, rows, ignored));
    }
    // A sample in which no row passes shows only that few do.
    const double passed = std::max(static_cast<double>(rows.size()), 0.5);
    return Answer{sample->wanted_share * passed / std::max<std::size_t>(sample->rows.size(), 1)};
  };
  const Answer& found =
      answer(*this, read, topic, measure, [](double draw) { return Answer{draw * draw}; });
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::optional<Survey::Values> Survey::values(const Plan& plan, const Step& read,
                                             const cxl::ExprPtr& expr) {
  if (is_boxed(expr->type.kind)) return std::nullopt;
  const auto measure = [&] {
    const std::optional<ReadSample> sample =
        draw_sample(plan, *read.as<Read>(), {.columns = cxl::columns_read(*expr)});
    if (!sample || sample->rows.empty()) return Answer{};
    RowFailures ignored;
    return count_values(fingerprints(cxl::evaluate(*expr, sample->rows, ignored)), *sample);
  };
  const Answer& found = answer(*this, read, "values " + cxl::to_text(*expr, plan.columns), measure,
                               [](double draw) { return Answer{std::pow(10, 8 * draw), 0}; });
  return found.empty() ? std::nullopt : std::optional(Values{found[0], found[1]});
}

}  // namespace headrace
