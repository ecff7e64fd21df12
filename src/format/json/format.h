#pragma once

#include "format/file_format.h"

namespace headrace::json {

const FileFormat& format();

}  // namespace headrace::json
