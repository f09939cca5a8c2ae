#include <weirline/detail/expected.hpp>
#include <weirline/error.hpp>

#include <cxxabi.h>

namespace weirline {

Error current_error() {
    Error error{"exception", "an exception that is not a std::exception"};
    try {
        throw;
    } catch (const StageError& thrown) {
        error = thrown.error();
    } catch (const std::exception& thrown) {
        error.message = thrown.what();
    } catch (...) {
        // The general description above is all that can be said.
    }
    if (!error.cause) error.cause = std::current_exception();
    return error;
}

std::exception_ptr as_exception(const Error& error) {
    return error.cause ? error.cause : std::make_exception_ptr(StageError(error));
}

Error detail::error_from(const std::exception_ptr& thrown) try {
    if (!thrown) return {"exception", "an empty exception_ptr"};
    std::rethrow_exception(thrown);
} catch (...) {
    return current_error();
}

std::string detail::name_of(const std::type_info& type) {
    const std::unique_ptr<char, decltype(&std::free)> name(
        abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
    return name ? name.get() : type.name();
}

}  // namespace weirline
