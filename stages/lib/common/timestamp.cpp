#include "lib/common/timestamp.hpp"

#include <weirline/text.hpp>

#include <charconv>
#include <chrono>
#include <ctime>

namespace weirline::stages {

std::optional<double> parse_timestamp(std::string_view text) {
    using namespace std::chrono;
    const std::string whole(trim(text));
    std::tm parts{};
    const char* at = ::strptime(whole.c_str(), "%Y-%m-%d", &parts);
    if (at == nullptr || !(year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday).ok())
        return std::nullopt;
    double seconds = 0;
    if (*at == 'T' || *at == 't' || *at == ' ') at = ::strptime(at + 1, "%H:%M", &parts);
    if (at != nullptr && *at == ':')
        at = std::from_chars(at + 1, whole.data() + whole.size(), seconds, std::chars_format::fixed).ptr;
    std::tm zone{};
    if (at != nullptr && *at != '\0') at = *at == 'z' ? at + 1 : ::strptime(at, "%z", &zone);
    if (at == nullptr || *at != '\0' || !(seconds >= 0 && seconds < 61)) return std::nullopt;
    return static_cast<double>(::timegm(&parts) - zone.tm_gmtoff) + seconds;
}

double unix_time_now() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace weirline::stages
