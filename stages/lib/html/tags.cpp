#include "lib/html/tags.hpp"

#include <myhtml/tag.h>

#include <bit>

namespace weirline::stages {

static_assert(std::endian::native == std::endian::little, "find() masks off the bytes after a name");

const TagTable& TagTable::shared() {
    static const TagTable table;
    return table;
}

TagTable::TagTable() {
    for (const TagId tag : {MyHTML_TAG__COMMENT, MyHTML_TAG__DOCTYPE}) facts_[tag].look = Look::of_tag(tag);
    for (TagId tag = MyHTML_TAG_A; tag < MyHTML_TAG__END_OF_FILE; ++tag) {
        facts_[tag] = {categories(tag, MyHTML_NAMESPACE_HTML), gap_around(tag), Look::of_tag(tag),
                       keeps_spacing(tag)};
        const myhtml_tag_context_t& known = *myhtml_tag_static_get_by_id(tag);
        std::uint64_t key = 0;
        if (known.name_length > sizeof key) continue;
        std::memcpy(&key, known.name, known.name_length);
        // HTML's own tags come first. One that finds its slot taken is left to search().
        if (Slot& slot = slots_[slot_of(key)]; slot.key == 0) slot = {key, tag};
    }
}

unsigned TagTable::categories(TagId tag, myhtml_namespace_t space) {
    return tag == MyHTML_TAG__UNDEF ? 0
                                    : static_cast<unsigned>(myhtml_tag_static_get_by_id(tag)->cats[space]);
}

TagId TagTable::search(std::string_view name) {
    const myhtml_tag_context_t* known = myhtml_tag_static_search(name.data(), name.size());
    return known == nullptr ? TagId{MyHTML_TAG__UNDEF} : known->id;
}

}  // namespace weirline::stages
