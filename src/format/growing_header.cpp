#include "format/growing_header.h"

#include "column/extras.h"

namespace headrace {

GrowingHeader::GrowingHeader(const WriteRequest& request) {
  Header header{.names = request.names};
  for (const std::string& name : request.skipped_extras) header.places[name] = Header::kSkipped;
  header_ = std::make_shared<const Header>(std::move(header));
}

std::shared_ptr<const Header> GrowingHeader::now() const {
  const std::scoped_lock lock(mutex_);
  return header_;
}

void GrowingHeader::widen(Text extras) {
  const std::scoped_lock lock(mutex_);
  Header wider = *header_;
  for_each_extra_name(extras, [&](std::string_view name) {
    if (wider.places.emplace(name, wider.names.size()).second) wider.names.emplace_back(name);
  });
  if (wider.names.size() > header_->names.size())
    header_ = std::make_shared<const Header>(std::move(wider));
}

}  // namespace headrace
