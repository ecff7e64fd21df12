#pragma once

#include "format/file_format.h"

namespace headrace::ipc {

const FileFormat& format();

}  // namespace headrace::ipc
