// Dynamic programming over connected sets of inputs, by their size.
#include "plan/joins/join_order.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

namespace headrace {
namespace {

// What a row costs. A driver row that matches nothing is mostly dropped by a key filter.
constexpr double kBuildCost = 16;
constexpr double kBuildCostPerByte = 0.5;
constexpr double kDriverCost = 2;
constexpr double kPairCost = 6;

class OrderSearch {
 public:
  OrderSearch(const Plan& plan, const JoinGraph& graph, Estimator& estimator) : graph_(graph) {
    for (const std::vector<JoinGraph::Term>& members : graph.equal_keys) {
      std::vector<Traced> keys;
      keys.reserve(members.size());
      for (const JoinGraph::Term& term : members)
        keys.push_back(
            {graph.inputs[std::countr_zero(term.inputs)].step, graph.on_input(term, plan.columns)});
      std::vector<Member>& spreads = classes_.emplace_back();
      for (const Spread& spread : estimator.spreads(keys))
        spreads.push_back({members[spreads.size()].inputs, spread});
      std::ranges::stable_sort(spreads, {},
                               [](const Member& each) { return each.spread.distinct; });
    }
    ColumnSet given;
    for (const auto& [id, value] : graph.outputs) given.insert(cxl::columns_read(*value));
    levels_.resize(graph.inputs.size() + 1);
    for (const JoinGraph::Input& input : graph.inputs) {
      const InputSet set = InputSet{1} << levels_[1].size();
      Entry& entry = entries_[set] = {*estimator.rows(input.step), 0, {{{0}, {0}, {0}}}};
      for (const Join::BuildColumn& column : input.columns) {
        if (given.contains(column.output))
          entry.width += text_width(plan.columns[column.output].type.kind);
      }
      levels_[1].push_back(set);
    }
  }

  JoinOrders run() && {
    constexpr std::size_t kEffort = 26'000;
    const std::size_t count = graph_.inputs.size();
    const std::size_t most_sets = std::max<std::size_t>(kEffort / (count * count), 8);
    for (std::size_t size = 2; size <= count; ++size) {
      for (const Pairing sides : graph_.written) {
        if (std::cmp_equal(std::popcount(sides.driver | sides.build), size))
          found_.push_back(sides);
      }
      for (std::size_t part = 1; 2 * part <= size; ++part) find_pairings(part, size - part);
      // The rows of a set must be settled before the cost of any way to it.
      for (const Pairing sides : found_) estimate(sides, size);
      for (const Pairing sides : std::exchange(found_, {})) {
        offer(sides);
        offer({sides.build, sides.driver});
      }
      std::ranges::stable_sort(levels_[size], {},
                               [&](InputSet set) { return entries_[set].ways.back().cost; });
      levels_[size].resize(std::min(levels_[size].size(), most_sets));
    }

    const InputSet all = graph_.written.back().driver | graph_.written.back().build;
    JoinOrders orders{
        .written = {graph_.written}, .rows = entries_[all].rows, .width = entries_[all].width};
    for (const Pairing sides : graph_.written) orders.written.cost += cost_of(sides);
    for (const InputSet input : levels_[1]) orders.input_rows.push_back(entries_[input].rows);
    for (std::size_t disorder = 0; disorder < orders.best.size(); ++disorder) {
      orders.best[disorder].cost = entries_[all].ways[disorder].cost;
      if (orders.best[disorder].cost < kNever) collect(all, disorder, orders.best[disorder].joins);
    }
    return orders;
  }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();
  static constexpr auto kAny = std::to_underlying(Disorder::Any);

  struct Member {
    InputSet input;
    Spread spread;
  };

  struct Way {
    double cost = kNever;
    Pairing sides = {};
  };

  struct Entry {
    double rows = 0;
    double width = 0;
    std::array<Way, 3> ways = {};  // By Disorder.
  };

  /// The one with the fewest values, if the set has any.
  static const Member* member_in(const std::vector<Member>& members, InputSet set) {
    const auto found =
        std::ranges::find_if(members, [&](const Member& each) { return (each.input & set) != 0; });
    return found == members.end() ? nullptr : &*found;
  }

  void find_pairings(std::size_t small, std::size_t large) {
    for (const InputSet a : levels_[small]) {
      for (const InputSet b : levels_[large]) {
        if ((a & b) != 0 || (small == large && a > b)) continue;
        const auto links = [&](const auto& members) {
          return member_in(members, a) != nullptr && member_in(members, b) != nullptr;
        };
        if (std::ranges::any_of(classes_, links) ||
            std::ranges::any_of(graph_.conditions,
                                [&](const auto& each) { return each.links({a, b}); })) {
          found_.push_back({a, b});
        }
      }
    }
  }

  /// Of the estimates that different ways to a set give, the highest stands: too low a one is what
  /// makes a plan slow.
  void estimate(Pairing sides, std::size_t size) {
    const InputSet set = sides.driver | sides.build;
    std::vector<KeySpreads> keys;
    for (const std::vector<Member>& members : classes_) {
      const Member* const a = member_in(members, sides.driver);
      const Member* const b = member_in(members, sides.build);
      if (a != nullptr && b != nullptr) keys.emplace_back(a->spread, b->spread);
    }
    const Entry& driver = entries_[sides.driver];
    const Entry& build = entries_[sides.build];
    double rows = driver.rows * build.rows * share_of_pairs(keys);
    for (const JoinGraph::Condition& condition : graph_.conditions) {
      const InputSet reads = condition.test.inputs;
      if (is_within(reads, set) && !is_within(reads, sides.driver) &&
          !is_within(reads, sides.build))
        rows *= kUnknownShare;
    }
    const auto [entry, is_new] = entries_.try_emplace(set, Entry{1, driver.width + build.width});
    entry->second.rows = std::min(std::max(entry->second.rows, rows), 1e30);
    if (is_new) levels_[size].push_back(set);
  }

  double cost_of(Pairing sides) {
    const Entry& build = entries_[sides.build];
    return (build.rows * (kBuildCost + (build.width * kBuildCostPerByte))) +
           (entries_[sides.driver].rows * kDriverCost) +
           (entries_[sides.driver | sides.build].rows * kPairCost);
  }

  /// Only a tree that keeps all of the written sequence asks anything of its build sides.
  static std::size_t disorder_of_build(std::size_t disorder) { return disorder == 0 ? 0 : kAny; }

  void offer(Pairing sides) {
    const InputSet set = sides.driver | sides.build;
    const bool is_allowed[] = {std::bit_width(sides.driver) <= std::countr_zero(sides.build),
                               std::countr_zero(sides.driver) < std::countr_zero(sides.build),
                               true};
    for (std::size_t disorder = 0; disorder <= kAny; ++disorder) {
      const double cost = entries_[sides.driver].ways[disorder].cost +
                          entries_[sides.build].ways[disorder_of_build(disorder)].cost +
                          cost_of(sides);
      Way& way = entries_[set].ways[disorder];
      if (is_allowed[disorder] && cost < way.cost) way = {cost, sides};
    }
  }

  void collect(InputSet set, std::size_t disorder, JoinTree& tree) {
    if (std::has_single_bit(set)) return;
    const Pairing sides = entries_[set].ways[disorder].sides;
    collect(sides.driver, disorder, tree);
    collect(sides.build, disorder_of_build(disorder), tree);
    tree.push_back(sides);
  }

  const JoinGraph& graph_;
  std::vector<std::vector<Member>> classes_;
  std::map<InputSet, Entry> entries_;
  /// The sets of each size.
  std::vector<std::vector<InputSet>> levels_;
  std::vector<Pairing> found_;
};

}  // namespace

JoinOrders find_join_orders(const Plan& plan, const JoinGraph& graph, Estimator& estimator) {
  return OrderSearch(plan, graph, estimator).run();
}

}  // namespace headrace
