#pragma once

/// Marks what the shared library exports.
#define HEADRACE_API __attribute__((visibility("default")))
