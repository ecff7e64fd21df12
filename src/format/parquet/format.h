#pragma once

#include "format/file_format.h"

namespace headrace::parquet {

const FileFormat& format();

}  // namespace headrace::parquet
