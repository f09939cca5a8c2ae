#pragma once

#include "lib/http/http.hpp"

namespace weirline::stages {

// Gathers a response's status and headers from the lines that libcurl hands over. Interim responses and
// trailers are among those, and are left out.
class HeadReader {
public:
    // Returns false if the lines are too many or too long.
    bool take(std::string_view line, Response& response);

private:
    void add_field(std::string name, std::string_view value, Named<std::string>& headers);

    std::size_t bytes_ = 0;
    std::optional<std::size_t> latest_;  // The header that a folded line continues.
    bool is_complete_ = false;
};

}  // namespace weirline::stages
