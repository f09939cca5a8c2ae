#pragma once

#include "pipeline_shape.hpp"

#include <set>

namespace weirline::detail {

// What a state remembers of one setting: its text, cut wherever a ${name} or a secret begins or ends.
// Each piece is compared alone, so a later run may take any ${name} for a secret and still check the rest.
class StoredSetting {
public:
    static StoredSetting of(const ShapeSetting& setting);
    // Damaged bytes give a setting that matches none.
    static StoredSetting parse(const std::string& bytes);

    std::string bytes() const;
    // Whether the text is the same, apart from secrets.
    bool matches(const ShapeSetting& setting) const;

private:
    struct Piece {
        bool is_secret() const { return digest.empty(); }

        std::size_t length = 0;  // 0 for a secret.
        std::string digest{};
        std::set<std::string> names{};  // Of the spans that it lies in, percent-encoded.
    };

    std::string salted_digest(std::string_view text) const;
    void add_plain_pieces(const ShapeSetting& setting, std::size_t start, std::size_t end);

    std::string salt_;
    std::vector<Piece> pieces_;
};

}  // namespace weirline::detail
