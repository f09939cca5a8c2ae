#include <weirline/error.hpp>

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

}  // namespace weirline
