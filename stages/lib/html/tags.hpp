#pragma once

#include "lib/html/layout.hpp"

#include <weirline/text.hpp>

#include <array>
#include <cstdint>
#include <cstring>

namespace weirline::stages {

constexpr bool same_name(std::string_view one, std::string_view other) {
    if (one.size() != other.size()) return false;
    for (std::size_t index = 0; index < one.size(); ++index) {
        if (lower_letter(one[index]) != lower_letter(other[index])) return false;
    }
    return true;
}

// What the parser and layout.hpp say of each tag, arranged for quick look-up.
class TagTable {
public:
    struct Facts {
        unsigned categories = 0;  // Of myhtml_tag_categories, for an HTML element.
        Gap gap = Gap::none;
        Look look{};
        bool keeps_spacing = false;
    };

    static const TagTable& shared();
    static unsigned categories(TagId tag, myhtml_namespace_t space);

    const Facts& operator[](TagId tag) const { return facts_[tag]; }

    // MyHTML_TAG__UNDEF for a name that HTML does not have. Bytes may be read up to `readable_end`.
    TagId find(std::string_view name, const char* readable_end) const {
        std::uint64_t key = 0;
        if (name.size() <= sizeof key && readable_end - name.data() >= 8) {
            std::memcpy(&key, name.data(), sizeof key);
            key &= ~std::uint64_t{0} >> 8 * (sizeof key - name.size());
            if (const Slot& slot = slots_[slot_of(key)]; slot.key == key) return slot.tag;
        }
        return search(name);
    }

private:
    // A short name in lower case, as an integer.
    struct Slot {
        std::uint64_t key = 0;
        TagId tag = MyHTML_TAG__UNDEF;
    };
    static constexpr unsigned slot_bits = 10;

    TagTable();
    static std::size_t slot_of(std::uint64_t key) { return key * 0x9E3779B97F4A7C15U >> (64 - slot_bits); }
    static TagId search(std::string_view name);

    std::array<Facts, MyHTML_TAG_LAST_ENTRY> facts_{};
    std::array<Slot, 1U << slot_bits> slots_{};
};

}  // namespace weirline::stages
