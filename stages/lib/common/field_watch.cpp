#include "lib/common/field_watch.hpp"

#include <weirline/suggest.hpp>

#include <fmt/format.h>

namespace weirline::stages {

void FieldWatch::see(const Record& record) {
    for (Watched& field : fields_) {
        if (field.was_found) continue;
        if (record.find(field.path) != nullptr) {
            field.was_found = true;
        } else if (!field.was_missed && !field.was_missed.exchange(true)) {
            const std::string& top = field.path.parts().front();
            if (record.find(top) == nullptr) field.hint = record.hint_for(top);
            if (top.find(',') != std::string::npos) field.hint = "; put [ and ] round a list of names";
        }
    }
}

void FieldWatch::warn(Notes& notes) const {
    for (const Watched& field : fields_) {
        if (field.was_found || !field.was_missed) continue;
        notes.warn(fmt::format(R"("{}" names {}, which no record had{})", option_,
                               in_quotes(field.path.text()), field.hint));
    }
}

}  // namespace weirline::stages
