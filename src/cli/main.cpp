#include "cli/command_line.h"

int main(int count, char** words) { return headrace::cli::run_command_line(count, words); }
