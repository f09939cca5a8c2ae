#pragma once

#include <string>
#include <vector>

namespace weirline {

// The values that a pipeline must not show. Filled while it loads, and only read afterwards.
class Secrets {
public:
    enum class Kind {
        possible,  // Not known to be a secret, but it stands where one might.
        secret,
        in_path,  // A secret that follows a slash, and is hidden there however short it is.
    };

    void add(const std::string& name, const std::string& value, Kind kind = Kind::secret);
    void merge(const Secrets& other);
    // Puts ${NAME} in place of each secret, also where it is percent-encoded.
    std::string hide(std::string text) const;
    // For a URL that a document's links are resolved against. Before its query, possible secrets stay.
    std::string hide_in_url(std::string url) const;

private:
    struct Secret {
        std::string value;
        std::string shown_as;
        Kind kind;
    };

    void add_forms(const std::string& name, std::string_view value, Kind kind);
    std::string hide(std::string text, bool spares_path) const;

    std::vector<Secret> secrets_;  // Longest first, so that one inside another does not split it.
};

}  // namespace weirline
