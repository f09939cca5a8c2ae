#include "json_access.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>

namespace weirline {
namespace {

using Access = detail::JsonAccess;

// From this size on a string is taken over, and not copied.
constexpr std::size_t shortest_adopted = 1024;

template <class T>
Access::Holder<T>* holder_of(T held, Access::Form form, std::size_t bytes) {
    return new Access::Holder<T>{{.form = form, .bytes = sizeof(Access::Holder<T>) + bytes}, std::move(held)};
}

// Threads may race to open a value, and then the first result counts.
const Json& opened(Access::Unopened& unopened, const Json& value) {
    const Json* first = unopened.opened.load(std::memory_order_acquire);
    if (first != nullptr) return *first;
    thread_local JsonParser parser;
    auto own = std::make_unique<const Json>(parser.parse(to_json(value)));
    return unopened.opened.compare_exchange_strong(first, own.get()) ? *own.release() : *first;
}

}  // namespace

bool detail::is_number_token(std::string_view token) {
    const auto skip = [&](char letter) {
        const bool found = token.starts_with(letter);
        if (found) token.remove_prefix(1);
        return found;
    };
    const auto skip_digits = [&] {
        const std::size_t before = token.size();
        while (!token.empty() && token.front() >= '0' && token.front() <= '9') token.remove_prefix(1);
        return token.size() < before;
    };
    skip('-');
    if (!skip('0') && !skip_digits()) return false;
    if (skip('.') && !skip_digits()) return false;
    if (skip('e') || skip('E')) {
        if (!skip('+')) skip('-');
        if (!skip_digits()) return false;
    }
    return token.empty();
}

void Access::share(Json& value, Json::Type type, Shared* shared) {
    std::memcpy(value.cell_.bytes.data(), &shared, sizeof(void*));
    value.cell_.size = Json::size_of_shared;
    value.cell_.type = type;
}

Json Access::unopened(Json::Type type, Form form, std::string_view content, std::size_t counted) {
    auto* const head = new (::operator new(sizeof(Unopened) + content.size()))
        Unopened{{.form = form, .bytes = sizeof(Unopened) + counted}, content.size()};
    content.copy(reinterpret_cast<char*>(head + 1), content.size());
    Json value;
    share(value, type, head);
    return value;
}

void Json::release(Shared* shared) noexcept {
    // The only owner needs no atomic write.
    if (shared->references.load(std::memory_order_acquire) > 1 &&
        shared->references.fetch_sub(1, std::memory_order_acq_rel) > 1)
        return;
    switch (shared->form) {
        case Access::string: delete static_cast<Access::Holder<std::string>*>(shared); return;
        case Access::array: delete static_cast<Access::Holder<Array>*>(shared); return;
        case Access::object: delete static_cast<Access::Holder<Object>*>(shared); return;
        case Access::letters: break;
        default: delete static_cast<Access::Unopened*>(shared)->opened.load(std::memory_order_acquire);
    }
    ::operator delete(shared);
}

Json::Json(Type type, std::string_view text) {
    if (text.size() <= cell_.bytes.size()) {
        cell_.size = static_cast<std::uint8_t>(text.copy(cell_.bytes.data(), text.size()));
        cell_.type = type;
        return;
    }
    auto* const head =
        new (::operator new(sizeof(Shared) + text.size())) Shared{.bytes = sizeof(Shared) + text.size()};
    auto* const letters = reinterpret_cast<char*>(head + 1);
    head->text = {letters, text.copy(letters, text.size())};
    Access::share(*this, type, head);
}

Json::Json(std::string text) {
    text = repair_utf8(std::move(text));
    const std::size_t size = text.size();
    if (size < shortest_adopted) {
        *this = Json(Type::string, text);
        return;
    }
    auto* const holder = holder_of(std::move(text), Access::string, size);
    holder->text = holder->held;
    Access::share(*this, Type::string, holder);
}

Json Json::from_text(std::string_view text) {
    return is_utf8(text) ? Json(Type::string, text) : Json(std::string(text));
}

Json Json::substring(std::string_view part) const {
    const std::string_view whole = text();
    const auto start = static_cast<std::size_t>(part.data() - whole.data());
    const auto splits = [&](std::size_t at) { return at < whole.size() && is_continuation_byte(whole[at]); };
    if (start > whole.size() || part.size() > whole.size() - start || splits(start) ||
        splits(start + part.size()))
        return from_text(part);
    return {Type::string, part};
}

Json::Json(Array elements) {
    std::size_t bytes = 0;
    for (const Json& element : elements) bytes += element.byte_size();
    Access::share(*this, Type::array, holder_of(std::move(elements), Access::array, bytes));
}

Json::Json(Object members) {
    std::size_t bytes = 0;
    for (const Member& member : members)
        bytes += sizeof(std::string) + member.name.size() + member.value.byte_size();
    Access::share(*this, Type::object, holder_of(std::move(members), Access::object, bytes));
}

Json Json::from_double(double value) {
    if (!std::isfinite(value))
        throw StageError("json", fmt::format("{} is not a number that JSON can hold", value));
    std::array<char, 32> digits{};
    return {Type::number, {digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value)}};
}

std::optional<Json> Json::from_number_token(std::string_view token) {
    return detail::is_number_token(token) ? std::optional(Json(Type::number, token)) : std::nullopt;
}

const Json::Array& Json::array() const {
    static const Array none;
    if (!is(Type::array)) return none;
    Access::Unopened* const unopened = Access::unopened_in(*this);
    return unopened != nullptr ? opened(*unopened, *this).array()
                               : static_cast<Access::Holder<Array>*>(shared())->held;
}

const Json::Object& Json::object() const {
    static const Object none;
    if (!is(Type::object)) return none;
    Access::Unopened* const unopened = Access::unopened_in(*this);
    return unopened != nullptr ? opened(*unopened, *this).object()
                               : static_cast<Access::Holder<Object>*>(shared())->held;
}

const Json* Json::find(std::string_view name) const {
    const Object& members = object();
    const auto found = std::ranges::find(members.rbegin(), members.rend(), name, &Member::name);
    return found == members.rend() ? nullptr : &found->value;
}

}  // namespace weirline
