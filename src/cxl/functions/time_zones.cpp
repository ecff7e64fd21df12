// Moving times between UTC and a zone. The zone database is loaded when a name is first looked up.
#include <chrono>
#include <stdexcept>

#include "cxl/functions/dates.h"
#include "cxl/functions/prepared.h"
#include "cxl/functions/topics.h"

namespace headrace::cxl {
namespace {

using Zone = const std::chrono::time_zone*;
using std::chrono::seconds;

Checked<Zone> zone_named(std::string_view name) {
  try {
    return std::chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    return failure("`{}` is not a time zone: use an IANA name, such as Europe/Paris or UTC",
                   printable(name));
  }
}

/// Looking up an offset takes a lock, so the period of the last one is remembered.
class ZoneShift {
 public:
  ZoneShift(Prepared<Zone> zones, bool to_utc) : zones_(std::move(zones)), to_utc_(to_utc) {}

  Checked<DateTime> operator()(DateTime time, Text name) {
    const Checked<Zone>& zone = zones_.of(name);
    if (!zone) return std::unexpected(zone.error());
    // No offset reaches a day, so a time that is two days from any change is in the period,
    // whether it is local or not.
    constexpr seconds kMargin(2 * kSecondsPerDay);
    const seconds since_1970(time.seconds);
    const std::chrono::sys_seconds instant(since_1970);
    if (*zone != zone_ || instant - kMargin < period_.begin || instant + kMargin >= period_.end) {
      zone_ = *zone;
      period_ = to_utc_ ? zone_->get_info(std::chrono::local_seconds(since_1970)).first
                        : zone_->get_info(instant);
    }
    return moved(time, to_utc_ ? -1 : 1, period_.offset.count());
  }

 private:
  Prepared<Zone> zones_;
  bool to_utc_;
  Zone zone_ = nullptr;
  std::chrono::sys_info period_{};
};

template <bool ToUtc>
BoundFunction bind_shift(const CallSite& call) {
  return choose(call, {each_row(ZoneShift({call, 1, zone_named}, ToUtc))});
}

constexpr auto kTimeZoneFunctions = std::to_array<Function>({
    {"to_zone", kDatesTopic, "date_time.to_zone(zone: string) -> date_time",
     "What clocks in an IANA zone show at this time in UTC.",
     R"("2025-07-01T12:00:00".to_datetime().to_zone("Europe/Paris"))", R"("2025-07-01T14:00:00")",
     bind_shift<false>},
    {"from_zone", kDatesTopic, "date_time.from_zone(zone: string) -> date_time",
     "The time in UTC when clocks in the zone show this. A time that they skip or show twice is "
     "read with the offset from before the change.",
     R"("2025-01-15T09:00:00".to_datetime().from_zone("America/New_York"))",
     R"("2025-01-15T14:00:00")", bind_shift<true>},
});

}  // namespace

std::span<const Function> time_zone_functions() { return kTimeZoneFunctions; }

}  // namespace headrace::cxl
