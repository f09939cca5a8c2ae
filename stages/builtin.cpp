#include <weirline/stages.hpp>

namespace weirline {

// The build lists the folders of kinds that it has the libraries for. Each defines add_FOLDER.
namespace stages {
#define WEIRLINE_FOLDER(name) void add_##name(Registry& registry);
#include "kind_folders.inc"
#undef WEIRLINE_FOLDER
}  // namespace stages

Registry builtin_stages() {
    Registry registry;
#define WEIRLINE_FOLDER(name) stages::add_##name(registry);
#include "kind_folders.inc"
#undef WEIRLINE_FOLDER
    return registry;
}

}  // namespace weirline
