#pragma once

#include "lib/tables/delimiter.hpp"

#include <weirline/option_set.hpp>

#include <optional>

namespace weirline::stages {

struct HeaderLine {
    bool is_none() const { return number == 0; }

    std::size_t number = 0;
};

inline void read_config(const Config& config, HeaderLine& header) {
    if (config.text == "none") return;
    if (config.text.find_first_not_of("0123456789") == std::string::npos) read_config(config, header.number);
    if (header.is_none()) reject(config, "a line's number, or none");
}

// The options that `read` and `decode` share. What they leave open is found in the file.
struct CsvOptions {
    std::optional<Delimiter> delimiter{};
    std::optional<HeaderLine> header{};
    std::optional<bool> quotes{};
};

inline constexpr const char* quotes_help =
    "For CSV: `false` if quotes are plain text, `true` if they always enclose a cell. By default they "
    "enclose one, but a quote that seems to swallow rows fails.";
inline constexpr const char* header_help = "For CSV: the header's line, or `none`. By default it is found.";

}  // namespace weirline::stages
