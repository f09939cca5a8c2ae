#include "state/item_index.hpp"

#include <catch2/catch.hpp>

namespace weirline::state {

TEST_CASE("the index finds every item, also when it has outgrown its size and its memory") {
    const auto id_of = [](Position number) { return digest_of({std::to_string(number)}); };
    constexpr Position count = 5000;
    ItemIndex index(GENERATE(0U, 5000U), kibibytes(4));
    for (Position position = 1; position <= count; ++position) index.add(id_of(position), position);
    index.add(id_of(7), count + 1);

    CHECK(index.take(id_of(7)) == count + 1);
    Position found = 0;
    for (Position position = count; position > 0; --position)
        found += index.take(id_of(position)) == position ? 1 : 0;
    CHECK(found == count);
    CHECK(index.find(id_of(7)) == 0);
    CHECK(index.find(id_of(count + 1)) == 0);
}

}  // namespace weirline::state
