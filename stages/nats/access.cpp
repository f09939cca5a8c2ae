#include "nats/access.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {

const char* text_of(const std::optional<std::string>& option) {
    return option && !option->empty() ? option->c_str() : nullptr;
}

std::vector<std::string> NatsAccess::servers() const {
    std::vector<std::string> all;
    for (std::string_view rest : url) {
        for (std::size_t comma = 0; comma != std::string_view::npos; rest.remove_prefix(comma + 1)) {
            comma = rest.find(',');
            all.emplace_back(trim(rest.substr(0, comma)));
        }
    }
    return all;
}

std::string NatsAccess::problem() const {
    const auto has_scheme = [](const std::string& server) {
        return server.starts_with("nats://") || server.starts_with("tls://");
    };
    if (url.empty() || !std::ranges::all_of(servers(), has_scheme))
        return "a server's URL must start with nats:// or tls://";
    if ((text_of(cert_file) == nullptr) != (text_of(key_file) == nullptr))
        return R"("cert_file" and "key_file" need each other)";
    return {};
}

void StreamAccess::check(StageDraft& draft) const {
    constexpr std::size_t longest_name = 200;
    const auto is_plain = [](unsigned char letter) {
        return letter < 0x80 && (std::isalnum(letter) != 0 || letter == '-' || letter == '_');
    };
    if (const std::string found = problem(); !found.empty()) draft.problem("url", found);
    if (stream.empty() || stream.size() > longest_name || !std::ranges::all_of(stream, is_plain))
        draft.problem("stream", R"("stream" must be a name of up to 200 letters, digits, - and _)");
}

}  // namespace weirline::stages
