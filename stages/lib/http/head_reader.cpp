#include "lib/http/head_reader.hpp"

#include <weirline/text.hpp>

#include <charconv>

namespace weirline::stages {
namespace {

constexpr std::size_t most_headers = 1000;
constexpr Bytes largest_head = kibibytes(256);

}  // namespace

bool HeadReader::take(std::string_view line, Response& response) {
    bytes_ += line.size();
    if (bytes_ > largest_head.count || response.headers.size() > most_headers) return false;
    if (is_complete_) return true;
    if (line.starts_with("HTTP/")) {
        response.headers.clear();
        latest_.reset();
        const std::string_view rest = trim(line.substr(std::min(line.find(' '), line.size())));
        std::from_chars(rest.begin(), rest.end(), response.status);
    } else if (line == "\r\n" || line == "\n") {
        is_complete_ = response.status >= 200;
    } else if (line.find_first_of(" \t") == 0) {
        if (latest_) response.headers[*latest_].second.append(" ").append(trim(line));
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
        add_field(ascii_lower(line.substr(0, colon)), trim(line.substr(colon + 1)), response.headers);
    }
    return true;
}

void HeadReader::add_field(std::string name, std::string_view value, Named<std::string>& headers) {
    const auto earlier = std::ranges::find(headers, name, &Named<std::string>::value_type::first);
    latest_ = earlier - headers.begin();
    if (earlier == headers.end()) {
        headers.emplace_back(std::move(name), value);
    } else if (earlier->second != value || name == "content-encoding") {
        earlier->second.append(", ").append(value);
    }
}

}  // namespace weirline::stages
