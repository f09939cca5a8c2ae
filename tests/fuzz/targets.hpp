#pragma once

#include <string>
#include <string_view>

// A target gives any bytes to a parser, and ends the program if a promise is broken or a foreign exception
// escapes. It returns whether the parser accepted them. It runs in a scratch folder of its own.
namespace weirline::fuzz {

bool chunk(std::string_view input);
bool failures(std::string_view input);
bool html(std::string_view input);
bool loader(std::string_view input);
bool office(std::string_view input);
bool templates(std::string_view input);
bool units(std::string_view input);
bool warc(std::string_view input);

// Runs the one that WEIRLINE_FUZZ names. The first call empties the environment, and changes folder.
bool run_target(std::string_view input);

void require(bool holds, std::string_view promise, std::string_view evidence = {});
void write_file(const std::string& path, std::string_view bytes);

}  // namespace weirline::fuzz
