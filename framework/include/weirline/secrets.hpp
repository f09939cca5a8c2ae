#pragma once

#include <memory>
#include <string>
#include <vector>

namespace weirline {

// The values that a pipeline must not show. Filled while it loads. Afterwards any thread may read it, and
// add what learn() takes.
class Secrets {
public:
    enum class Kind {
        possible,  // Not known to be a secret, but it stands where one might.
        secret,
        in_path,  // A secret that follows a slash, and is hidden there however short it is.
    };

    Secrets();

    void add(const std::string& name, const std::string& value, Kind kind = Kind::secret);
    void merge(const Secrets& other);
    // A secret that a run has got, such as a token. Copies know it too. The latest 64 are kept.
    void learn(const std::string& name, const std::string& value) const;
    // Puts ${NAME} in place of each secret, also where it is percent-encoded.
    std::string hide(std::string text) const;
    // For a URL that a document's links are resolved against. Before its query, possible secrets stay.
    std::string hide_in_url(std::string url) const;
    // For telling requests apart: possible secrets stay, since they may well matter.
    std::string hide_certain(std::string text) const;

private:
    struct Learnt;
    enum class Spared { nothing, path, possible };

    struct Secret {
        std::string value;
        std::string shown_as;
        Kind kind;
    };

    void add_forms(const std::string& name, std::string_view value, Kind kind);
    std::string hide(std::string text, Spared spared) const;

    std::vector<Secret> secrets_;  // Longest first, so that one inside another does not split it.
    std::shared_ptr<Learnt> learnt_;
};

}  // namespace weirline
