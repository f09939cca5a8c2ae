#pragma once

#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>

namespace weirline::testing {

class Dice {
public:
    explicit Dice(std::uint64_t seed) : engine_(seed) {}
    std::size_t below(std::size_t bound) { return engine_() % bound; }
    bool one_in(std::size_t chances) { return below(chances) == 0; }
    template <class T>
    T pick(std::initializer_list<T> choices) {
        return *(choices.begin() + below(choices.size()));
    }

private:
    std::mt19937_64 engine_;
};

inline std::uint64_t mix(std::uint64_t left, std::uint64_t right) {
    std::uint64_t mixed = (left ^ (right * 0x9E3779B97F4A7C15U)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 29U)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 32U);
}

// A seed or a count from the environment.
inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
    const char* value = std::getenv(name);
    return value == nullptr ? otherwise : std::stoull(value);
}

}  // namespace weirline::testing
