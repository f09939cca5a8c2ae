#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weirline::stages {

// An http or https URL, with an international host name in its ASCII form.
// Its errors are StageErrors, which never quote it: it may hold a secret.
class Url {
public:
    Url() = default;
    static Url parse(std::string_view text);
    // Resolves a Location or a link against this URL.
    Url resolve(std::string_view reference) const;
    // With this in its query, in place of any of the same name.
    Url with_parameter(std::string_view name, std::string_view value) const;

    const std::string& text() const { return text_; }
    // Without a user name or password.
    const std::string& public_text() const { return public_text_.empty() ? text_ : public_text_; }
    const std::string& host() const { return host_; }
    int port() const { return std::stoi(port_); }
    const std::string& path() const { return path_; }
    // The host, with its port unless that is one of the web's own two.
    std::string site() const { return port_ == "80" || port_ == "443" ? host_ : host_ + ":" + port_; }
    bool host_is_address() const;
    bool has_origin_of(const Url& other) const;
    // Each pattern is a host, "*.domain", or either with ":port". "*" names no host.
    bool is_named_in(const std::vector<std::string>& hosts) const;
    // As above, but "*" or an empty list allows any host.
    bool is_among(const std::vector<std::string>& hosts) const;

private:
    static Url parse(const std::string* base, std::string_view text);

    std::string text_;
    std::string public_text_;
    std::string host_;
    std::string port_;
    std::string path_;
};

// An entry of `hosts` as Url::is_named_in() takes it. Empty if it cannot name a host.
std::optional<std::string> host_pattern(std::string_view entry);

}  // namespace weirline::stages
