#include "decode/walk.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weirline::stages {
namespace {

// What is loaded before more memory is asked for.
constexpr Bytes first_load = kibibytes(128);
constexpr Bytes container_buffers = kibibytes(512);
// The findings that are gathered while a file is read.
constexpr Bytes disk_buffers = mebibytes(2);

void set_member(Json::Object& object, const std::string& name, Json value) {
    const auto found = std::ranges::find(object, name, &Json::Member::name);
    (found == object.end() ? object.emplace_back(Json::Member{name, {}}) : *found).value = std::move(value);
}

bool is_truncated(const Json::Object& doc) {
    return std::ranges::count(doc, "truncated", &Json::Member::name) > 0;
}

Json describe_part(const std::string& type, std::optional<std::string> title, const std::string& path,
                   const Json::Object& known) {
    Json::Object doc{{"type", type}};
    const bool has_title = title && !title->empty();
    if (title) doc.push_back({"title", std::move(*title)});
    if (!path.empty()) doc.push_back({"part", path});
    for (const auto& [name, value] : known) {
        if (name != "title" || !has_title) set_member(doc, name, value);
    }
    return doc;
}

}  // namespace

Walk::Walk(DecodeContext context, std::shared_ptr<const Body> body, Bookmark start, Json::Object doc,
           std::string address)
    : context_(std::move(context)),
      start_(std::move(start)),
      address_(std::move(address)),
      is_on_disk_(body->unread.has_value()),
      memory_(is_on_disk_ ? disk_buffers.count : 0) {
    Part input{.body = std::move(body), .may_be_cut = is_truncated(doc)};
    frames_.push_back({.content = Content(std::move(input), context_, true, start_.depth == 0),
                       .path = start_.body_part,
                       .doc = std::move(doc),
                       .memory = memory_});
}

// A part's stream refers to its container.
Walk::~Walk() {
    while (!frames_.empty()) frames_.pop_back();
}

bool Walk::must_wait() const {
    return is_on_disk_ || (!is_done() && frames_.back().is_ready && frames_.back().content.format().waits);
}

std::optional<Finding> Walk::step() noexcept {
    std::optional<Finding> found;
    try {
        context_.limit.check_stop();
        found = advance();
    } catch (...) {
        found = fail(current_error());
    }
    if (found && !found->ends_input && ++given_ <= start_.given) return std::nullopt;
    return found;
}

std::optional<Finding> Walk::advance() {
    Frame& frame = frames_.back();
    if (frame.container) return take_part();
    if (!std::exchange(frame.is_identified, true)) frame.content.identify();
    if (!frame.content.format().is_supported() && context_.options.skips_unsupported) {
        context_.notes.count("documents skipped as unsupported: " + in_quotes(frame.content.type()), 1);
        const std::string& input = address_.empty() ? frames_.front().content.file_name() : address_;
        if (const std::string name = input + (input.empty() || frame.path.empty() ? "" : "/") + frame.path;
            !name.empty())
            context_.notes.warn("skipped " + repair_utf8(name));
        leave();
        return std::nullopt;
    }
    if (!frame.is_ready) {
        frame.is_ready = prepare(frame);
        if (!frame.is_ready || frame.content.format().waits) return std::nullopt;
    }
    return decode();
}

bool Walk::holds(std::size_t bytes) { return bytes <= std::exchange(memory_, std::max(memory_, bytes)); }

// Returns false if it needs more memory first.
bool Walk::prepare(Frame& frame) {
    Content& content = frame.content;
    const std::size_t around = frames_.size() > 1 ? frames_[frames_.size() - 2].memory
                               : is_on_disk_      ? disk_buffers.count
                                                  : 0;
    if (content.format().holds_documents && start_.depth + frames_.size() > context_.options.max_depth) {
        throw StageError("too_deep", fmt::format("containers are nested deeper than max_depth, {}",
                                                 context_.options.max_depth));
    }
    frame.memory = around + (content.format().holds_documents ? container_buffers.count : 0);
    if (content.needs_loading()) {
        // A string that grows is in memory twice.
        const std::size_t size = content.load(std::max(first_load.count, (memory_ - around) / 2));
        if (!content.is_loaded()) {
            memory_ = std::max(memory_, around + 3 * size);
            return false;
        }
        const bool is_input = frames_.size() == 1 && content.kept()->loaded.size() == size;
        frame.memory += content.working_memory(is_input);
    } else if (frames_.size() > 1 && content.kept()) {
        frame.memory += content.kept()->loaded.size();
    }
    return holds(frame.memory);
}

std::optional<Finding> Walk::decode() {
    Frame& frame = frames_.back();
    const Format& format = frame.content.format();
    if (format.open != nullptr) {
        frame.container = format.open(frame.content, frame.path);
        return std::nullopt;
    }
    if (frames_.size() <= start_.route.size())
        throw StageError("changed", "it no longer holds the part that failed");

    const auto url = std::ranges::find(frame.doc, "url", &Json::Member::name);
    std::optional<Document> document =
        frame.content.read(url != frame.doc.end() ? url->value.text() : address_);
    if (!document) {
        // It is prepared again, to hold the memory for a tree.
        frame.is_ready = false;
        return std::nullopt;
    }
    if (document->is_markdown) set_member(frame.doc, "markdown", true);
    if (!document->page_starts.empty())
        set_member(frame.doc, "page_starts", std::move(document->page_starts));
    Finding found{
        .field = format.field,
        .content = std::move(document->content),
        .doc = describe_part(frame.content.type(), std::move(document->title), frame.path, frame.doc),
        .ends_input = frames_.size() == 1};
    leave();
    return found;
}

std::optional<Finding> Walk::take_part() {
    Frame& frame = frames_.back();
    const std::size_t level = frames_.size() - 1;
    const bool seeks = level < start_.route.size();
    std::optional<Part> part = frame.container->next();
    if (!part) {
        if (seeks) throw StageError("changed", "it no longer holds the part that failed");
        frame.content.finish();
        leave();
        return std::nullopt;
    }
    ++frame.parts;
    if (seeks && frame.parts != start_.route[level]) return std::nullopt;

    std::string path = frame.path + (frame.path.empty() || part->name.empty() ? "" : "/") + part->name;
    if (part->value) {
        Finding found{.field = frame.content.format().field,
                      .content = std::move(*part->value),
                      .doc = describe_part(frame.content.type(), std::nullopt, path, frame.doc)};
        if (seeks) leave();
        return found;
    }
    Json::Object doc = frame.doc;
    for (auto& [name, value] : part->doc) set_member(doc, name, std::move(value));
    part->may_be_cut = is_truncated(doc);
    const std::optional<Error> error = std::move(part->error);
    frames_.push_back({.content = Content(std::move(*part), context_, false, false),
                       .path = std::move(path),
                       .doc = std::move(doc),
                       .given_before = given_});
    if (error) return fail(*error);
    return std::nullopt;
}

// A retry is over when its part is.
void Walk::leave() {
    frames_.pop_back();
    while (!frames_.empty() && frames_.size() <= start_.route.size()) frames_.pop_back();
}

// The outermost frame whose bytes have broken off takes the blame, and else the innermost.
Finding Walk::fail(Error error) {
    std::size_t level = 0;
    while (level + 1 < frames_.size() && !frames_[level].content.is_broken()) ++level;
    if (level <= start_.route.size() || context_.limit.is_passed() || context_.stop.stop_requested() ||
        error.severity == Severity::fatal) {
        while (!frames_.empty()) frames_.pop_back();
        return {.error = std::move(error), .ends_input = true};
    }

    std::size_t holder = level;
    while (!frames_[holder].content.kept()) --holder;
    const Frame& frame = frames_[level];
    Bookmark mark{.body_part = frames_[holder].path,
                  .depth = start_.depth + holder,
                  .given = given_ - frame.given_before};
    for (std::size_t step = holder; step < level; ++step) mark.route.push_back(frames_[step].parts);
    Json::Object doc = frame.doc;
    doc.insert(doc.begin(), {"part", frame.path});
    doc.push_back({"retry", mark.to_json()});
    // A row's message has its place already.
    if (!frames_[level - 1].content.format().is_list)
        error.message = "part " + in_quotes(frame.path) + ": " + error.message;
    Finding found{.doc = std::move(doc), .error = std::move(error), .body = frames_[holder].content.kept()};
    while (frames_.size() > level) frames_.pop_back();
    return found;
}

}  // namespace weirline::stages
