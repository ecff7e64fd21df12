#pragma once

#include "format/file_format.h"

namespace headrace::csv {

const FileFormat& format();

}  // namespace headrace::csv
