#include "parse_yaml.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

namespace weirline::yaml {
namespace {

constexpr std::size_t deepest = 64;
// Aliases are expanded, so a small file could otherwise stand for an enormous one.
constexpr std::size_t most_expanded_bytes = std::size_t{256} << 20U;

Position position_of(const YAML::Mark& mark) {
    return {static_cast<std::size_t>(std::max(mark.line, 0)) + 1,
            static_cast<std::size_t>(std::max(mark.column, 0)) + 1};
}

[[noreturn]] void refuse(Position position, std::string message) {
    throw ConfigError({{position, std::move(message)}});
}

// Builds from the parser's events, because yaml-cpp's own tree hides repeated keys and ignores merges.
class TreeBuilder final : public YAML::EventHandler {
public:
    explicit TreeBuilder(ConfigProblems& problems) : problems_(problems) {}

    void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        add(node(Config::Kind::null, mark), anchor);
    }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override {
        Config scalar = node(Config::Kind::scalar, mark);
        scalar.text = text;
        scalar.quoted = tag == "!" || tag.ends_with(":str");
        if (!is_utf8(text)) refuse(scalar.position, "this is not UTF-8; save the file as UTF-8");
        add(std::move(scalar), anchor);
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end()) refuse(position_of(mark), "an alias cannot stand inside its own anchor");
        weigh(found->second, open_.size(), position_of(mark));
        add(found->second, YAML::NullAnchor);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        begin(Config::Kind::list, mark, anchor);
    }
    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        begin(Config::Kind::map, mark, anchor);
    }
    void OnSequenceEnd() override { end(); }
    void OnMapEnd() override { end(); }

    Config root;

private:
    struct Open {
        Config config;
        YAML::anchor_t anchor;
    };

    static Config node(Config::Kind kind, const YAML::Mark& mark) {
        Config config;
        config.kind = kind;
        config.position = position_of(mark);
        config.key_position = config.position;
        return config;
    }

    void weigh(const Config& config, std::size_t depth, Position position) {
        expanded_bytes_ += sizeof(Config) + config.text.size() + config.key.size();
        if (expanded_bytes_ > most_expanded_bytes)
            refuse(position, "the file's anchors and aliases expand to too much");
        if (depth > deepest)
            refuse(position, "this is nested more than " + std::to_string(deepest) + " deep");
        for (const Config& child : config.children) weigh(child, depth + 1, position);
    }

    void begin(Config::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
        open_.push_back({node(kind, mark), anchor});
        weigh(open_.back().config, open_.size(), position_of(mark));
    }

    void end() {
        Open closed = std::move(open_.back());
        open_.pop_back();
        if (closed.config.kind == Config::Kind::map) pair_up(closed.config);
        add(std::move(closed.config), closed.anchor);
    }

    void add(Config config, YAML::anchor_t anchor) {
        if (anchor != YAML::NullAnchor) {
            weigh(config, 0, config.position);
            anchors_[anchor] = config;
        }
        if (!open_.empty()) {
            open_.back().config.children.push_back(std::move(config));
        } else if (root.kind == Config::Kind::null) {
            root = std::move(config);
        } else if (config.kind != Config::Kind::null) {
            refuse(config.position, "a pipeline file holds one YAML document, and a second starts here");
        }
    }

    // Keys and values have arrived in turn.
    void pair_up(Config& map) {
        std::vector<Config> events = std::exchange(map.children, {});
        std::vector<Config> merged;
        std::set<std::string> keys;
        for (std::size_t index = 0; index + 1 < events.size(); index += 2) {
            const Config& key = events[index];
            Config& value = events[index + 1];
            value.key = key.kind == Config::Kind::null ? "null" : key.text;
            value.key_position = key.position;
            if (value.kind == Config::Kind::null) value.position = key.position;
            if (key.kind == Config::Kind::map || key.kind == Config::Kind::list) {
                problems_.add(map.position,
                              "a key must be text; a value that starts with \"{{\" needs quotes");
                map.faulty = true;
            } else if (key.text == "<<" && !key.quoted) {
                merged.push_back(std::move(value));
            } else if (keys.insert(value.key).second) {
                map.children.push_back(std::move(value));
            } else {
                problems_.add(key.position, "the key " + in_quotes(value.key) + " is repeated");
            }
        }
        for (Config& source : merged) merge(source, map, keys);
    }

    void merge(Config& source, Config& map, std::set<std::string>& keys) {
        if (source.kind != Config::Kind::map && source.kind != Config::Kind::list) {
            problems_.add(source.position, "\"<<\" needs a map, or a list of maps");
        }
        for (Config& child : source.children) {
            if (source.kind == Config::Kind::list) {
                merge(child, map, keys);
            } else if (keys.insert(child.key).second) {
                map.children.push_back(std::move(child));
            }
        }
    }

    ConfigProblems& problems_;
    std::vector<Open> open_;
    std::map<YAML::anchor_t, Config> anchors_;
    std::size_t expanded_bytes_ = 0;
};

// yaml-cpp ends no line at a CR, so a comment would swallow what follows it.
void check_line_ends(const std::string& text) {
    std::istringstream lines(text);
    std::string line;
    for (std::size_t number = 1; std::getline(lines, line); ++number) {
        if (trim(line).find('\r') != std::string_view::npos)
            refuse({number, 1}, "a line ends in CR alone; save the file with LF or CRLF line ends");
    }
}

// The parser's own messages say what it expected, which is seldom what the writer got wrong.
std::string likely_cause(const std::string& text, Position position) {
    std::istringstream lines(text);
    std::string line;
    for (std::size_t number = 0; number < position.line; ++number) std::getline(lines, line);
    if (line.find('\t') < line.find_first_not_of(" \t")) return "; indent with spaces, not tabs";
    if (line.starts_with("```")) return "; remove the Markdown fence";

    if (text.find("\u00A0") != std::string::npos)
        return "; the file has no-break spaces, which YAML does not take for spaces";
    if (line.find("${") != std::string::npos || line.find("{{") != std::string::npos) {
        return "; put quotes round a value that holds \"${\" or \"{{\"";
    }
    return "; check the indentation, brackets and quotes here";
}

}  // namespace

Config parse_yaml(const std::string& text, ConfigProblems& problems) {
    constexpr int most_documents = 4;  // Empty ones may stand round the real one.
    check_line_ends(text);
    TreeBuilder builder(problems);
    std::istringstream stream(text);
    try {
        YAML::Parser parser(stream);
        for (int documents = 1; parser.HandleNextDocument(builder); ++documents) {
            if (documents > most_documents)
                refuse(builder.root.position, "not valid YAML: look for a stray comma or \"---\"");
        }
    } catch (const YAML::Exception& error) {
        const Position position = position_of(error.mark);
        refuse(position, "not valid YAML: " + repair_utf8(error.msg) + likely_cause(text, position));
    }
    return std::move(builder.root);
}

}  // namespace weirline::yaml
