// The two ends of an Exchange.
#pragma once

#include <memory>
#include <string>

#include "cluster/messages.h"
#include "exec/operator.h"

namespace headrace {
class Run;
}

namespace headrace::cluster {

/// Writes the step's input to a new file at `path`, and when it finishes, fills `sent`.
std::unique_ptr<Operator> make_sender(Run& run, const Exchange& exchange, std::string path,
                                      std::size_t samples, Sent& sent);

/// Gives each sender's part of the slice in turn, and so the rows of one partition in row sequence.
std::unique_ptr<Operator> make_receiver(Run& run, const Exchange& exchange, Slice slice,
                                        std::span<const ExchangeFile> senders);

}  // namespace headrace::cluster
